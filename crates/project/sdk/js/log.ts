/** Writes to the operator's log. */

import { write } from "tributary:plugin/log@1.1.0";

/** Logs a detail that helps while developing a plugin. */
export const debug = (message: string): void => write("debug", String(message));

/** Logs an ordinary event. */
export const info = (message: string): void => write("info", String(message));

/** Logs something that an administrator should look at. */
export const warn = (message: string): void => write("warn", String(message));

/** Logs a failure. The call goes on; throw a PluginError to fail it. */
export const error = (message: string): void => write("error", String(message));
