/** Runs an export in the sandbox, and reports its failures at the author's file and line. */

import { Mistake } from "./exports.ts";
import { format } from "./format.ts";
import { PluginError } from "./index.ts";
import * as log from "./log.ts";
import { framesOf, placeOf } from "./places.ts";
import { connect, type Host } from "./services.ts";
import { lowerText } from "./wire.ts";

type Export = Record<string, (...args: never[]) => unknown>;

/** The host keeps no more of an error than this. */
const MAX_MESSAGE = 2048;

/** Matches the use of a well-known global that one of the engines lacks. */
const FOREIGN_GLOBAL =
  /^ReferenceError: (Intl|Temporal|URL\w*|Text(En|De)coder|structuredClone|crypto|fetch|set(Timeout|Interval)|process|Buffer|require|window|document) is not defined/;

/** `file` is the plugin's source file, which is named when nothing more exact is known. */
export function guard(functions: Export, file: string, imports: Partial<Host>): Export {
  const guarded = Object.entries(functions).map(([name, call]) => [
    name,
    (...args: never[]) => {
      connect(imports);
      try {
        return call(...args);
      } catch (error) {
        if (error instanceof PluginError) fail(error.message);
        if (error instanceof Mistake) fail(`${placeOf(error.origin) ?? file}: ${error.message}`);
        crash(error, file);
      }
    },
  ]);
  return Object.fromEntries(guarded);
}

/** The bindings take the `payload` of what is thrown for the call's error text. */
function fail(text: string): never {
  throw { payload: lowerText(String(text), "an error") };
}

function crash(error: unknown, file: string): never {
  const stack = error instanceof Error ? String(error.stack) : "";
  const frames = framesOf(stack);
  // QuickJS counts the constructors of the error's own class among the frames.
  while (frames[0] && isConstructor(frames[0].name, error)) frames.shift();
  log.error(`${frames[0]?.place ?? file}: ${explain(error).slice(0, MAX_MESSAGE)}`);
  // Only an exception that escapes from the bindings traps. The engine prints it, and the host
  // reads the frames from that.
  const listed = frames.map(({ name, place }) => `- ${name} (${place})`);
  const report = ["the plugin crashed in:", ...listed, "In the bundle:", stack].join("\n");
  throw {
    get payload(): never {
      throw new Error(report);
    },
  };
}

function isConstructor(name: string, error: unknown): boolean {
  const prototype = Object.getPrototypeOf(error);
  return (
    prototype !== null && (prototype.constructor?.name === name || isConstructor(name, prototype))
  );
}

function explain(error: unknown): string {
  if (!(error instanceof Error)) return `uncaught ${format(error)}`;
  if (!FOREIGN_GLOBAL.test(String(error))) return String(error);
  return `${error}; Node.js or browsers have it, but the plugin's JavaScript engine does not`;
}
