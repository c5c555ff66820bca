/**
 * Runs a plugin in Node.js, with no WebAssembly and no cluster, for unit tests and debuggers.
 *
 * The plugin gets copies of the objects as they are given: they are not sorted, and not cut down to
 * what its `check` asks for. Its results are checked as in the sandbox, and what it throws is
 * thrown on.
 */

import type { Filter } from "./cache.ts";
import {
  type Aggregator,
  aggregateExport,
  type Checker,
  type Controller,
  checkExport,
  piecesExport,
  reconcileExport,
  type Transformer,
  transformExport,
} from "./exports.ts";
import { type Group, type Json, PluginError, type Subject } from "./index.ts";
import type { Pieces } from "./pieces.ts";
import type { Held } from "./reconcile.ts";
import type { WireOutput } from "./results.ts";
import { connect, type Host, type Level, standalone } from "./services.ts";
import type { WireGroup, WireInput } from "./wire.ts";

/** One call of an aggregator. */
export interface Case<Config> {
  config: Config;
  /** By default an empty object. */
  parent?: object;
  /** By default there are none. */
  groups?: Group<unknown>[];
  /** By default the Unix epoch. */
  now?: Date;
  /** Answers `cache.read`, and may throw a PluginError. Without it, every read fails. */
  cache?: (source: string, filter: Filter) => Group<unknown>[];
  /**
   * Answers `prometheus.query` with the data, or with `undefined` for pending, and may throw a
   * PluginError. Without it, every query fails.
   */
  prometheus?: (endpoint: string, expression: string) => unknown;
}

/** One call of a controller. */
export interface ReconcileCase<Config> extends Omit<Case<Config>, "groups"> {
  /** The groups of the Controller's `children`. By default there are none. */
  children?: Group<unknown>[];
  /** The groups of its sources. By default there are none. */
  sources?: Group<unknown>[];
  finalizing?: boolean;
}

/** What a call logged. */
export interface Logged {
  logs: { level: Level; message: string }[];
}

/** What an aggregator returned, after the way through JSON. */
export interface Outcome extends Logged {
  status: Json | undefined;
  requeueAfterMs: number | undefined;
}

/** What a controller returned, after the way through JSON. */
export interface ReconcileOutcome extends Outcome {
  children: Json[];
  /** One for each of the children. */
  reasons: (string | undefined)[];
  held: Held[];
  finalized: boolean;
}

/** A current group in the cluster `local`. Spread it into an object to make any other. */
export function group<Child>(source: string, objects: Child[]): Group<Child> {
  return {
    source,
    cluster: "local",
    clusterLabels: {},
    freshness: "current",
    objects,
    missing: [],
  };
}

/** The group for one entry of a Controller's `children`. */
export function childGroup<Child>(
  name: string,
  apiVersion: string,
  kind: string,
  objects: Child[] = [],
): Group<Child> {
  return { ...group(name, objects), clusterLabels: { apiVersion, kind } };
}

/** Calls `check`, as the host does for an Aggregation that declares these sources. */
export function check<Config>(
  plugin: Checker<Config>,
  { config, subject, sources = [] }: { config: Config; subject: Subject; sources?: string[] },
): { fields: string[] | undefined } & Logged {
  const cache = (source: string) => {
    if (sources.includes(source)) return [];
    throw new PluginError(`there is no source "${source}"; the sources are: ${sources.join(", ")}`);
  };
  return run(fakes({ config, cache }), () => checkExport(plugin)(lowerConfig(config), subject));
}

/** Calls a transform on one object. */
export function transform<Config, Child>(
  plugin: Transformer<Config, Child>,
  { config, object }: { config: Config; object: object },
): { object: Json | undefined } & Logged {
  const { apply } = transformExport(plugin);
  return run({}, () => ({ object: parse(apply(JSON.stringify(object), lowerConfig(config))) }));
}

/** Calls an aggregator. */
export function aggregate<Config, Child, Parent>(
  plugin: Aggregator<Config, Child, Parent>,
  given: Case<Config>,
): Outcome {
  return run(fakes(given), () => liftOutput(aggregateExport(plugin).apply(lowerInput(given))));
}

/**
 * Calls an aggregator on pieces of `size` children, and merges their partial results three at a
 * time. For every size, the status should be that of `aggregate`.
 */
export function aggregateInPieces<Config, Summary, Child, Parent>(
  plugin: { pieces: Pieces<Config, Summary, Child, Parent> },
  given: Case<Config>,
  size: number,
): Outcome {
  if (!Number.isInteger(size) || size < 1) throw new RangeError("a piece has 1 child or more");
  const steps = piecesExport(plugin.pieces);
  const { config, parent = {}, groups = [] } = given;
  const children = groups.flatMap((group) => group.objects.map((object) => ({ group, object })));

  const summarized = run({}, () => {
    const shown = selectFields(parent, steps.check(lowerConfig(config)).fields);
    let partials = chunks(children, size).map((piece) => {
      const parts = groups.flatMap((group) => {
        const objects = piece.filter((child) => child.group === group).map(({ object }) => object);
        return objects.length === 0 ? [] : [{ ...group, objects, missing: [] }];
      });
      return steps.summarize(lowerInput({ config, parent: shown, groups: parts }));
    });
    while (partials.length > 1) {
      partials = chunks(partials, 3).flatMap((run) =>
        run.length === 1 ? run : steps.merge(run, lowerConfig(config)),
      );
    }
    const [partial] = partials;
    if (partial === undefined) throw new RangeError("a parent with no children is computed whole");
    return { partial };
  });

  const input = lowerInput({
    ...given,
    groups: groups.map((group) => ({ ...group, objects: [] })),
  });
  const outcome = run(fakes(given), () => liftOutput(steps.finish(input, summarized.partial)));
  return { ...outcome, logs: [...summarized.logs, ...outcome.logs] };
}

/** Calls a controller. */
export function reconcile<Config, Child, Parent>(
  plugin: Controller<Config, Child, Parent>,
  given: ReconcileCase<Config>,
): ReconcileOutcome {
  const input = {
    ...lowerInput({ ...given, groups: given.children ?? [] }),
    sources: (given.sources ?? []).map(lowerGroup),
    finalizing: given.finalizing ?? false,
  };
  return run(fakes(given), () => {
    const { children, held, finalized, ...output } = reconcileExport(plugin).apply(input);
    return {
      ...liftOutput(output),
      children: children.map(({ object }) => JSON.parse(object)),
      reasons: children.map(({ reason }) => reason),
      held: JSON.parse(JSON.stringify(held)),
      finalized,
    };
  });
}

/** Captures the log of a call. If the call throws, its log is printed instead. */
function run<Result>(services: Partial<Host>, call: () => Result): Result & Logged {
  const logs: Logged["logs"] = [];
  connect({ ...services, write: (level, message) => logs.push({ level, message }) });
  try {
    return { ...call(), logs };
  } catch (error) {
    for (const { level, message } of logs) standalone.write(level, message);
    throw error;
  } finally {
    connect({});
  }
}

function fakes({ cache, prometheus }: Case<unknown>): Partial<Host> {
  return {
    read(source, filter) {
      if (!cache) throw new PluginError(`the case has no cache to read ${source} from`);
      return cache(source, filter).map(lowerGroup);
    },
    query(endpoint, expression) {
      if (!prometheus) throw new PluginError(`the case has no prometheus to answer ${expression}`);
      const data = prometheus(endpoint, expression);
      return data === undefined ? { tag: "pending" } : { tag: "ready", val: JSON.stringify(data) };
    },
  };
}

function lowerInput(given: Case<unknown>): WireInput {
  const { config, parent = {}, groups = [], now = new Date(0) } = given;
  return {
    parent: JSON.stringify(parent),
    children: groups.map(lowerGroup),
    config: lowerConfig(config),
    now: now.toISOString(),
  };
}

/** The host passes `{}` when the user gave no config. */
function lowerConfig(config: unknown): string {
  return JSON.stringify(config ?? {});
}

function lowerGroup(group: Group<unknown>): WireGroup {
  const clusterLabels = Object.entries(group.clusterLabels);
  return { ...group, clusterLabels, objects: JSON.stringify(group.objects) };
}

function liftOutput({ status, requeueAfterMs: delay }: WireOutput) {
  return { status: parse(status), requeueAfterMs: delay === undefined ? delay : Number(delay) };
}

function parse(text: string | undefined): Json | undefined {
  return text === undefined ? undefined : JSON.parse(text);
}

function chunks<Item>(items: Item[], size: number): Item[][] {
  const length = Math.ceil(items.length / size);
  return Array.from({ length }, (_, index) => items.slice(index * size, (index + 1) * size));
}

/** Cuts a parent down to what `summarize` gets of it. */
function selectFields(parent: object, pointers: string[] | undefined): object {
  if (pointers === undefined) return parent;
  const identity = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
  const decode = (segment: string) => segment.replace(/~1/g, "/").replace(/~0/g, "~");
  const paths = [...identity, ...pointers].map((pointer) =>
    pointer.split("/").slice(1).map(decode),
  );
  return select(parent, paths) as object;
}

/** What is left `undefined` is dropped by JSON from an object, and becomes `null` in an array. */
function select(value: unknown, paths: string[][]): unknown {
  if (paths.length === 0) return undefined;
  if (typeof value !== "object" || value === null) return value;
  if (paths.some((path) => path.length === 0)) return value;
  const members = Object.entries(value).map(([key, member]) => {
    const matching = paths.filter(([first]) => first === key || first === "*");
    const below = matching.map((path) => path.slice(1));
    return [key, select(member, below)];
  });
  return Array.isArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members);
}
