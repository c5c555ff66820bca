// Gives each member of a Pool a ConfigMap.

/** @import { Json, Subject } from "#tributary" */
/** @import { Input, Output } from "#tributary/reconcile" */
import { PluginError } from "#tributary";

/** @typedef {{ greeting: string }} Config */
/** @typedef {{ metadata: { name: string }, spec?: { members?: string[] } }} Pool */

/**
 * Names the fields that `reconcile` reads. It is shown no others.
 * @type {(config: Config, subject: Subject) => string[]}
 */
export function check(config, subject) {
  if (typeof config.greeting !== "string") throw new PluginError("greeting must be a string");
  return subject.source === undefined ? ["/spec/members"] : [];
}

/** @type {(config: Config, input: Input<Json, Pool>) => Output} */
export function reconcile(config, { parent }) {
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
