/** Between the generated bindings' types and a plugin's. */

import type { Group } from "./index.ts";

export interface WireGroup extends Omit<Group, "clusterLabels" | "objects"> {
  clusterLabels: [string, string][];
  objects: string;
}

export function liftGroup<Child>(group: WireGroup): Group<Child> {
  const clusterLabels = Object.fromEntries(group.clusterLabels);
  return { ...group, clusterLabels, objects: JSON.parse(group.objects) };
}

export function lowerJson(value: object | null | undefined): string | undefined {
  return value === undefined || value === null ? undefined : JSON.stringify(value);
}
