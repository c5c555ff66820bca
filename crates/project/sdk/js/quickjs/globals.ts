/** Sets up QuickJS, and declares the globals that it has beside those of the language. */

import { format } from "../format.ts";
import * as log from "../log.ts";

declare global {
  interface Console {
    debug(...values: unknown[]): void;
    log(...values: unknown[]): void;
    info(...values: unknown[]): void;
    warn(...values: unknown[]): void;
    error(...values: unknown[]): void;
  }
  var console: Console;
  function atob(data: string): string;
  function btoa(data: string): string;
}

function printer(write: (message: string) => void) {
  return (...values: unknown[]) => write(values.map(format).join(" "));
}

// The levels are those that the sandbox gives to standard output and standard error.
const [out, err] = [printer(log.info), printer(log.warn)];
Object.assign(globalThis, { console: { debug: out, log: out, info: out, warn: err, error: err } });

// With the usual ten frames, an exception deep in a package would have none of the author's.
Object.assign(Error, { stackTraceLimit: 64 });
