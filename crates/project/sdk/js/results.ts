/** Checks what a plugin's functions return, and turns it into the contract's types. */

import * as log from "./log.ts";
import { lowerText } from "./wire.ts";

/** A result that cannot be passed on. The message says what was returned instead. */
export class BadResult extends Error {}

export interface WireOutput {
  status: string | undefined;
  requeueAfterMs: bigint | undefined;
}

export interface WireReconcileOutput extends WireOutput {
  children: { object: string; reason: string | undefined }[];
  held: ReturnType<typeof lowerHeld>[];
  finalized: boolean;
}

const OUTPUT = "{ status, requeueAfterMs }";
const RECONCILE_OUTPUT = "{ children, held, status, finalized, requeueAfterMs }";

export function lowerNeeds(fields: unknown): { fields: string[] | undefined } {
  if (isNothing(fields)) return { fields: undefined };
  if (!Array.isArray(fields)) {
    // A `check` sees no object, so its text can be quoted.
    const what =
      typeof fields === "string"
        ? `the string ${JSON.stringify(fields.slice(0, 40))}`
        : describe(fields);
    throw new BadResult(`${what}, but it must return an array of JSON Pointers`);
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

/**
 * Nothing but an empty array may pass for "no children", because that deletes them all. A misspelt
 * `held` would delete some too, so every unknown key is an error.
 */
export function lowerReconcileOutput(output: unknown): WireReconcileOutput {
  const wrong = (what: string) => new BadResult(`${what}, but it must return ${RECONCILE_OUTPUT}`);
  if (!isRecord(output)) throw wrong(describe(output));
  const { children, held, status, finalized, requeueAfterMs, ...others } = output;
  const [stray] = Object.keys(others);
  if (stray !== undefined) throw wrong(`the unknown key ${JSON.stringify(stray)}`);
  if (!isNothing(finalized) && typeof finalized !== "boolean") {
    throw wrongType(finalized, "finalized", "true or false");
  }
  return {
    children: lowerArray(children, "children", lowerWanted),
    held: lowerArray(held ?? [], "held", lowerHeld),
    finalized: finalized ?? false,
    ...lowerOutput({ status, requeueAfterMs }),
  };
}

function lowerWanted(child: unknown, path: string) {
  const hasReason = isRecord(child) && "object" in child && !("kind" in child);
  const { object, reason } = hasReason ? child : { object: child, reason: undefined };
  const text = lowerObject(object, hasReason ? `${path}.object` : path);
  if (text === undefined) throw wrongType(object, path, "an object");
  return { object: text, reason: lowerOptionalString(reason, `${path}.reason`) };
}

function lowerHeld(child: unknown, path: string) {
  if (!isRecord(child)) throw wrongType(child, path, "{ apiVersion, kind, name, reason }");
  const { apiVersion, kind, namespace, name, reason } = child;
  return {
    apiVersion: lowerString(apiVersion, `${path}.apiVersion`),
    kind: lowerString(kind, `${path}.kind`),
    namespace: lowerOptionalString(namespace, `${path}.namespace`),
    name: lowerOptionalString(name, `${path}.name`),
    reason: lowerString(reason, `${path}.reason`),
  };
}

function lowerArray<Item>(
  items: unknown,
  path: string,
  lower: (item: unknown, path: string) => Item,
): Item[] {
  if (!Array.isArray(items)) throw wrongType(items, path, "an array");
  return Array.from(items, (item, index) => lower(item, `${path}[${index}]`));
}

function lowerString(text: unknown, path: string): string {
  if (typeof text !== "string") throw wrongType(text, path, "a string");
  return lowerText(text, path);
}

function lowerOptionalString(text: unknown, path: string): string | undefined {
  return isNothing(text) ? undefined : lowerString(text, path);
}

/** `path` names the object in errors. It is empty for a whole result. */
export function lowerObject(value: unknown, path = ""): string | undefined {
  if (isNothing(value)) return undefined;
  const text = lowerJson(value, path);
  if (text.startsWith("{")) return text;
  throw wrongType(value, path, "an object");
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
    throw wrongType(delay, "requeueAfterMs", "a finite number, 0 or more");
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

function wrongType(value: unknown, path: string, expected: string): BadResult {
  return new BadResult(`${describe(value)}${at(path)}, which must be ${expected}`);
}

function notJson(what: string, path: string): BadResult {
  return new BadResult(`${what}${at(path)}, which JSON cannot hold`);
}

function at(path: string): string {
  return path === "" ? "" : ` at ${path}`;
}

/** A string is not quoted, because it may be a Secret that was rendered as text. */
function describe(value: unknown): string {
  if (typeof value === "string") return "a string";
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

export function isRecord(value: unknown): value is Record<string, unknown> {
  return describe(value) === "an object";
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown } | undefined)?.toJSON === "function";
}
