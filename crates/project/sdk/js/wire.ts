/** Between the generated bindings' types and a plugin's. */

import type { Group, Input, Output } from "./index.ts";

export interface WireGroup extends Omit<Group, "clusterLabels" | "objects"> {
  clusterLabels: [string, string][];
  objects: string;
}

export interface WireInput {
  parent: string;
  children: WireGroup[];
  config: string;
  now: string;
}

export function liftInput<Child, Parent>(given: WireInput): Input<Child, Parent> {
  const groups = given.children.map(liftGroup<Child>);
  return {
    parent: JSON.parse(given.parent),
    groups,
    now: new Date(given.now),
    children: (source) =>
      groups.flatMap((group) => (group.source === (source ?? group.source) ? group.objects : [])),
  };
}

export function liftGroup<Child>(group: WireGroup): Group<Child> {
  const clusterLabels = Object.fromEntries(group.clusterLabels);
  return { ...group, clusterLabels, objects: JSON.parse(group.objects) };
}

export function lowerJson(value: object | null | undefined): string | undefined {
  return value === undefined || value === null ? undefined : JSON.stringify(value);
}

export function lowerOutput({ status, requeueAfterMs: delay }: Output) {
  // Rounded up: a plugin that is woken before its deadline would only have to ask again.
  const millis = delay === undefined ? undefined : BigInt(Math.max(0, Math.ceil(delay)));
  return { status: lowerJson(status), requeueAfterMs: millis };
}

/** Refuses what JSON would turn into `null` or `{}`, because the next step would go on with that. */
export function lowerPartial(partial: unknown): string {
  if (partial === undefined) throw new TypeError("a partial result cannot be undefined");
  return JSON.stringify(partial, (_key, value) => {
    const isNotFinite = typeof value === "number" && !Number.isFinite(value);
    if (isNotFinite || value instanceof Map || value instanceof Set) {
      throw new TypeError(`a partial result must be JSON, which has no ${value}`);
    }
    return value;
  });
}
