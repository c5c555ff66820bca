// The conformance aggregator, in pieces.

import { type Input, type Json, type Output, PluginError } from "#tributary";
import * as cache from "#tributary/cache";
import { definePieces } from "#tributary/pieces";
import type { Config } from "./shared.ts";

export type Given = Input<{ spec: Json }, { metadata: Json; spec: Json }>;

export const pieces = definePieces({
  check(config: Config): string[] {
    if (config.do !== "list") throw new PluginError(`целиком: ${config.do}`);
    return ["/spec/shown"];
  },
  summarize(config: Config, piece: Given): unknown[] {
    failIfNamed(config, "summarize");
    if ("hidden" in piece.parent.spec || piece.now.getTime() !== 0) {
      throw new PluginError("summarize is shown too much");
    }
    return listChildren(config, piece);
  },
  merge(config: Config, partials: unknown[][]): unknown[] {
    failIfNamed(config, "merge");
    return join(config, partials);
  },
  finish(config: Config, input: Given, partial: unknown[]): Output {
    failIfNamed(config, "finish");
    return report(config, input, partial);
  },
});

function failIfNamed(config: Config, step: string): void {
  if (config.text === step) throw new PluginError(`ошибка в ${step}`);
}

export function listChildren(config: Config, input: Given): unknown[] {
  const { shown } = input.parent.spec;
  const entries = input.groups.flatMap(({ source, cluster, clusterLabels, freshness, objects }) =>
    objects.map(({ spec: { value } }) => [
      { source, cluster, labels: clusterLabels, freshness, value, shown },
    ]),
  );
  return join(config, entries);
}

function join(config: Config, partials: unknown[][]): unknown[] {
  return partials.flatMap((partial) => [config.text, ...partial]).slice(1);
}

export function report(config: Config, input: Given, children: unknown[]): Output {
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
