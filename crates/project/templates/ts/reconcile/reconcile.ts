// Gives each member of a Pool a ConfigMap.

import { type Json, PluginError, type Subject } from "#tributary";
import type { Input, Output } from "#tributary/reconcile";

interface Config {
  greeting: string;
}

interface Pool {
  metadata: { name: string };
  spec?: { members?: string[] };
}

/** Names the fields that `reconcile` reads. It is shown no others. */
export function check(config: Config, subject: Subject): string[] {
  if (typeof config.greeting !== "string") throw new PluginError("greeting must be a string");
  return subject.source === undefined ? ["/spec/members"] : [];
}

export function reconcile(config: Config, { parent }: Input<Json, Pool>): Output {
  const members = parent.spec?.members;
  // An error changes nothing, while an empty list would delete every child.
  if (!Array.isArray(members)) throw new PluginError("spec.members must be a list");
  const children = members.map((member) => ({
    object: {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: `${parent.metadata.name}-${member}` },
      data: { greeting: `${config.greeting}, ${member}` },
    },
    reason: `spec.members lists ${member}`,
  }));
  return { children };
}
