/** Conditions, as children report them and as an aggregator returns them. */

import { type Json, PluginError } from "./index.ts";

/** Whether a condition holds. */
export type Status = "True" | "False" | "Unknown";

/** An entry of a list of conditions. */
export interface Condition {
  type: string;
  status: Status;
  /** The cause, as one CamelCase word for programs. */
  reason: string;
  /** The cause, for people. */
  message: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

/** A new condition. The host sets the time and the generation if the Aggregation owns it. */
export function create(
  type: string,
  status: boolean | Status,
  reason: string,
  message: string = "",
): Condition {
  return { type, status: readStatus(status), reason, message };
}

/**
 * The first condition of this type in a list, such as a child's `status.conditions`.
 *
 * A list or an entry that is absent or null is read as nothing, and such a text as empty. A status
 * may also be a boolean or in lower case, and any other word is read as `Unknown`. Throws a
 * PluginError if the list, an entry or a field is of the wrong type.
 */
export function get(conditions: unknown, type: string): Condition | undefined {
  const list = conditions ?? [];
  if (!Array.isArray(list)) throw new PluginError("conditions must be a list");
  const entries = list.filter((entry) => entry !== null && entry !== undefined).map(read);
  return entries.find((entry) => entry.type === type);
}

/** Whether `get` finds a condition of this type, with the status `True`. */
export function isTrue(conditions: unknown, type: string): boolean {
  return get(conditions, type)?.status === "True";
}

/**
 * A copy with a transition time: that of `previous` while the status is the same, else `now`.
 *
 * This is for a condition that the host does not stamp, such as one nested in a status field.
 */
export function stamped(
  condition: Condition,
  previous: Condition | undefined,
  now: Date,
): Condition {
  const kept = previous?.status === condition.status && previous.lastTransitionTime;
  return { ...condition, lastTransitionTime: kept || now.toISOString().replace(/\.\d+/, "") };
}

function read(entry: Json): Condition {
  if (typeof entry !== "object" || Array.isArray(entry)) {
    throw new PluginError("a condition must be an object");
  }
  const { status, observedGeneration } = entry;
  const condition: Condition = {
    type: readText(entry, "type"),
    status: readStatus(status),
    reason: readText(entry, "reason"),
    message: readText(entry, "message"),
  };
  if (observedGeneration !== undefined && observedGeneration !== null) {
    if (typeof observedGeneration !== "number" || !Number.isInteger(observedGeneration)) {
      throw new PluginError("a condition's observedGeneration must be an integer");
    }
    condition.observedGeneration = observedGeneration;
  }
  const time = readText(entry, "lastTransitionTime");
  if (time) condition.lastTransitionTime = time;
  return condition;
}

function readText(entry: Json, field: string): string {
  const text = entry[field] ?? "";
  if (typeof text !== "string") throw new PluginError(`a condition's ${field} must be a string`);
  return text;
}

function readStatus(status: unknown): Status {
  if (status === true || status === "True" || status === "true") return "True";
  if (status === false || status === "False" || status === "false") return "False";
  if (typeof (status ?? "") === "string") return "Unknown";
  throw new PluginError("a condition's status must be a string or a boolean");
}
