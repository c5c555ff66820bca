// What the exports do alike.

/** @import { Group, Json, Subject } from "#tributary" */
/** @import { Filter } from "#tributary/cache" */
import { PluginError } from "#tributary";

/** @typedef {{ do: string, text: string, filter?: Filter }} Config */

/** @type {(config: Config, subject: Subject) => string[] | undefined} */
export function check(config, { source, apiVersion, kind }) {
  if (config.do === "reject" && config.text === kind) {
    throw new PluginError(`отказ: ${source ?? "the parent"} is ${apiVersion} ${kind}`);
  }
  if (source === undefined) return config.do === "list" ? ["/spec/shown", "/spec/hidden"] : [];
  return source === "settings" ? undefined : ["/spec/value"];
}

/** @type {(config: Config) => never} */
export function misbehave(config) {
  throw config.do === "crash" ? new RangeError(config.text) : new PluginError(config.text);
}

/** @type {(group: Group) => Json} */
export function describe({ source, cluster, clusterLabels, freshness, missing, objects }) {
  const specs = objects.map((object) => object.spec);
  return { source, cluster, labels: clusterLabels, freshness, missing, specs };
}
