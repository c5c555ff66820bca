/** Between the generated bindings' types and a plugin's. */

import type { Filter } from "./cache.ts";
import { type Group, type Input, type Json, PluginError, type Subject } from "./index.ts";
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

/** `read` is that of the cache. */
export function liftReconcileInput<Child, Parent>(
  given: WireReconcileInput,
  read: (source: string, filter: Filter) => unknown,
): reconcile.Input<Child, Parent> {
  const { groups: childGroups, parent, now } = liftInput<Child, Parent>(given);
  const sourceGroups = given.sources.map(liftGroup<Json>);

  function children(name?: string): Child[] {
    if (isLacking(name, childGroups)) {
      throw new PluginError(`the Controller's children have no entry called "${name}"`);
    }
    return objectsOf(childGroups, name);
  }

  function sources<Source>(name?: string): Source[] {
    // A source has no group if it selects no cluster. Only the host can tell that from a misspelt
    // name, and a read of the empty name asks it for nothing more.
    try {
      if (isLacking(name, sourceGroups)) read(name, { name: "" });
    } catch (cause) {
      if (!(cause instanceof PluginError)) throw cause;
      throw new PluginError(`cannot read source "${name}": ${cause.message}`);
    }
    return objectsOf(sourceGroups, name) as Source[];
  }

  const { finalizing } = given;
  return { parent, now, childGroups, sourceGroups, children, sources, finalizing };
}

function isLacking(name: string | undefined, groups: Group<unknown>[]): name is string {
  return typeof name === "string" && groups.every((group) => group.source !== name);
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
