// The conformance aggregator, in pieces.

/** @import { Input, Json, Output } from "#tributary" */
/** @import { Config } from "./shared.js" */
import { PluginError } from "#tributary";
import * as cache from "#tributary/cache";
import { definePieces } from "#tributary/pieces";

/** @typedef {Input<{ spec: Json }, { metadata: Json, spec: Json }>} Given */

export const pieces = definePieces({ check, summarize, merge, finish });

/** @type {(config: Config) => string[]} */
function check(config) {
  if (config.do !== "list") throw new PluginError(`целиком: ${config.do}`);
  return ["/spec/shown"];
}

/** @type {(config: Config, piece: Given) => unknown[]} */
function summarize(config, piece) {
  failIfNamed(config, "summarize");
  if ("hidden" in piece.parent.spec || piece.now.getTime() !== 0) {
    throw new PluginError("summarize is shown too much");
  }
  return listChildren(config, piece);
}

/** @type {(config: Config, partials: unknown[][]) => unknown[]} */
function merge(config, partials) {
  failIfNamed(config, "merge");
  return join(config, partials);
}

/** @type {(config: Config, input: Given, partial: unknown[]) => Output} */
function finish(config, input, partial) {
  failIfNamed(config, "finish");
  return report(config, input, partial);
}

/** @type {(config: Config, step: string) => void} */
function failIfNamed(config, step) {
  if (config.text === step) throw new PluginError(`ошибка в ${step}`);
}

/** @type {(config: Config, input: Given) => unknown[]} */
export function listChildren(config, input) {
  const { shown } = input.parent.spec;
  const entries = input.groups.flatMap(({ source, cluster, clusterLabels, freshness, objects }) =>
    objects.map(({ spec: { value } }) => [
      { source, cluster, labels: clusterLabels, freshness, value, shown },
    ]),
  );
  return join(config, entries);
}

/** @type {(config: Config, partials: unknown[][]) => unknown[]} */
function join(config, partials) {
  return partials.flatMap((partial) => [config.text, ...partial]).slice(1);
}

/** @type {(config: Config, input: Given, children: unknown[]) => Output} */
export function report(config, input, children) {
  const result = {
    children,
    hidden: input.parent.spec.hidden,
    text: config.text,
    now: input.now.toISOString().replace(".000", ""),
    missing: input.groups.map((group) => group.missing),
    settings: cache.read("settings")[0].objects.length,
  };
  return { status: { result }, requeueAfterMs: 90_000 };
}
