// What the exports do alike.

import { type Group, type Json, PluginError, type Subject } from "#tributary";
import type { Filter } from "#tributary/cache";

export interface Config {
  do: string;
  text: string;
  filter?: Filter;
}

export function check(config: Config, { source, apiVersion, kind }: Subject): string[] | undefined {
  if (config.do === "reject" && config.text === kind) {
    throw new PluginError(`отказ: ${source ?? "the parent"} is ${apiVersion} ${kind}`);
  }
  if (source === undefined) return config.do === "list" ? ["/spec/shown", "/spec/hidden"] : [];
  return source === "settings" ? undefined : ["/spec/value"];
}

export function misbehave(config: Config): never {
  throw config.do === "crash" ? new RangeError(config.text) : new PluginError(config.text);
}

export function describe({
  source,
  cluster,
  clusterLabels,
  freshness,
  missing,
  objects,
}: Group): Json {
  const specs = objects.map((object) => object.spec);
  return { source, cluster, labels: clusterLabels, freshness, missing, specs };
}
