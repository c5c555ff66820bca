/** Writes to the operator's log. */

import { host, type Level } from "./services.ts";
import { lowerText } from "./wire.ts";

/** Logs a detail that helps while developing a plugin. */
export const debug = (message: string): void => write("debug", message);

/** Logs an ordinary event. */
export const info = (message: string): void => write("info", message);

/** Logs something that an administrator should look at. */
export const warn = (message: string): void => write("warn", message);

/** Logs a failure. The call goes on; throw a PluginError to fail it. */
export const error = (message: string): void => write("error", message);

function write(level: Level, message: unknown): void {
  host.write(level, lowerText(String(message), "a message"));
}
