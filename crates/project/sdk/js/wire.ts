/** Between the generated bindings' types and a plugin's. */

import type { Filter } from "./cache.ts";
import type { Group, Input, Json, Subject } from "./index.ts";
import type * as reconcile from "./reconcile.ts";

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

export interface WireReconcileInput extends WireInput {
  sources: WireGroup[];
  finalizing: boolean;
}

export function liftInput<Child, Parent>(given: WireInput): Input<Child, Parent> {
  const groups = given.children.map(liftGroup<Child>);
  return {
    parent: JSON.parse(given.parent),
    groups,
    now: new Date(given.now),
    children: (source) => objectsOf(groups, source),
  };
}

export function liftReconcileInput<Child, Parent>(
  given: WireReconcileInput,
): reconcile.Input<Child, Parent> {
  const { groups: childGroups, ...shared } = liftInput<Child, Parent>(given);
  const sourceGroups = given.sources.map(liftGroup<Json>);
  const sources = <Source>(name?: string) => objectsOf(sourceGroups, name) as Source[];
  return { ...shared, childGroups, sourceGroups, sources, finalizing: given.finalizing };
}

function objectsOf<Child>(groups: Group<Child>[], source: string | undefined): Child[] {
  return groups.flatMap((group) =>
    group.source === (source ?? group.source) ? group.objects : [],
  );
}

export function liftGroup<Child>(group: WireGroup): Group<Child> {
  const clusterLabels = Object.fromEntries(group.clusterLabels);
  return { ...group, clusterLabels, objects: JSON.parse(group.objects) };
}

/** QuickJS gives `null` for the parent's source. */
export function liftSubject({ source, ...kind }: Subject): Subject {
  return source === undefined || source === null ? kind : { source, ...kind };
}

/** The bindings of QuickJS abort on any other type, and on half of a surrogate pair. */
export function lowerText(text: unknown, what: string): string {
  if (typeof text !== "string") throw new TypeError(`${what} must be a string, not ${typeof text}`);
  return text.replace(/[\ud800-\udfff]/gu, "\ufffd");
}

export function lowerFilter(filter: Filter): Filter {
  const lowered: Filter = {};
  for (const part of ["cluster", "namespace", "name", "labels"] as const) {
    const text = filter[part];
    if (text !== undefined && text !== null) lowered[part] = lowerText(text, `filter.${part}`);
  }
  return lowered;
}
