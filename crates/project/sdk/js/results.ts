/** Checks what a plugin's functions return, and turns it into the contract's types. */

import * as log from "./log.ts";
import { lowerText } from "./wire.ts";

/** A result that cannot be passed on. The message says what was returned instead. */
export class BadResult extends Error {}

export interface WireOutput {
  status: string | undefined;
  requeueAfterMs: bigint | undefined;
}

const OUTPUT = "{ status, requeueAfterMs }";

export function lowerNeeds(fields: unknown): { fields: string[] | undefined } {
  if (isNothing(fields)) return { fields: undefined };
  if (!Array.isArray(fields)) {
    throw new BadResult(`${describe(fields)}, but it must return an array of JSON Pointers`);
  }
  const lowerField = (field: unknown, index: number) => {
    if (typeof field === "string") return lowerText(field, "a field");
    throw new BadResult(`${describe(field)} at [${index}], which is not a JSON Pointer`);
  };
  return { fields: Array.from(fields, lowerField) };
}

export function lowerOutput(output: unknown): WireOutput {
  if (!isRecord(output)) throw new BadResult(`${describe(output)}, but it must return ${OUTPUT}`);
  const { status, requeueAfterMs, ...others } = output;
  const [stray] = Object.keys(others);
  if (stray !== undefined) {
    const mistake = `the unknown key ${JSON.stringify(stray)}`;
    if (isNothing(status)) throw new BadResult(`${mistake}, but it must return ${OUTPUT}`);
    log.warn(`the result has ${mistake}, which is ignored; the keys are ${OUTPUT}`);
  }
  return { status: lowerObject(status, "status"), requeueAfterMs: lowerDelay(requeueAfterMs) };
}

/** `path` names the object in errors. It is empty for a whole result. */
export function lowerObject(value: unknown, path = ""): string | undefined {
  if (isNothing(value)) return undefined;
  const text = lowerJson(value, path);
  if (text.startsWith("{")) return text;
  throw new BadResult(`${describe(value)}${at(path)}, which must be an object`);
}

/** Refuses what JSON would turn into `null` or `{}`, because the loss would go unnoticed. */
export function lowerJson(value: unknown, path = ""): string {
  let text: string | undefined;
  try {
    text = JSON.stringify(value);
  } catch (error) {
    refuseLoss(value, path);
    throw error;
  }
  if (text === undefined) throw notJson(describe(value), path);
  if (text.includes("null") || text.includes("{}")) refuseLoss(value, path);
  return text;
}

function lowerDelay(delay: unknown): bigint | undefined {
  if (isNothing(delay)) return undefined;
  const millis = typeof delay === "string" && delay.trim() !== "" ? Number(delay) : delay;
  if (typeof millis !== "number" || !Number.isFinite(millis) || millis < 0) {
    throw new BadResult(
      `${describe(delay)} at requeueAfterMs, which must be a finite number, 0 or more`,
    );
  }
  // Rounded up: a plugin that is woken before its deadline would only have to ask again.
  return BigInt(Math.min(Math.ceil(millis), Number.MAX_SAFE_INTEGER));
}

function refuseLoss(value: unknown, root: string): void {
  const loss = findLoss(value, []);
  if (loss !== undefined) throw notJson(loss.what, (root + loss.path).replace(/^\./, ""));
}

/** The path is put together on the way back, so that a good result does not pay for it. */
function findLoss(given: unknown, parents: object[]): { what: string; path: string } | undefined {
  const value = hasToJson(given) ? given.toJSON() : given;
  if (typeof value !== "object") {
    const isLost = typeof value === "number" ? !Number.isFinite(value) : typeof value === "bigint";
    return isLost ? { what: describe(value), path: "" } : undefined;
  }
  if (value === null) {
    return given instanceof Date ? { what: "an invalid Date", path: "" } : undefined;
  }
  const keys = Object.keys(value);
  const isArray = Array.isArray(value);
  // The contents of a Map, a Set, a Promise or an iterator are not among its properties.
  if (keys.length === 0 && !isArray && !isRecord(value)) return { what: describe(value), path: "" };
  if (parents.includes(value)) return { what: "a cycle", path: "" };
  parents.push(value);
  for (const key of keys) {
    const member = (value as Record<string, unknown>)[key];
    const loss = typeof member === "string" ? undefined : findLoss(member, parents);
    if (loss === undefined) continue;
    const index = isArray ? key : JSON.stringify(key);
    const step = /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${index}]`;
    return { what: loss.what, path: step + loss.path };
  }
  parents.pop();
  return undefined;
}

function notJson(what: string, path: string): BadResult {
  return new BadResult(`${what}${at(path)}, which JSON cannot hold`);
}

function at(path: string): string {
  return path === "" ? "" : ` at ${path}`;
}

function describe(value: unknown): string {
  if (typeof value === "string") return `the string ${JSON.stringify(value.slice(0, 40))}`;
  if (typeof value === "bigint") return `the BigInt ${value}`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return "an array";
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  return type === "Object" ? "an object" : `${/^[AEIO]/.test(type) ? "an" : "a"} ${type}`;
}

function isNothing(value: unknown): value is undefined | null {
  return value === undefined || value === null;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return describe(value) === "an object";
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown } | undefined)?.toJSON === "function";
}
