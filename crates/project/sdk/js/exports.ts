/** Turns a plugin's module into the contract's exports. */

import { read } from "./cache.ts";
import type { Input, Output, Subject } from "./index.ts";
import { definePieces, type Pieces } from "./pieces.ts";
import type * as reconcile from "./reconcile.ts";
import {
  BadResult,
  lowerJson,
  lowerNeeds,
  lowerObject,
  lowerOutput,
  lowerReconcileOutput,
} from "./results.ts";
import {
  liftInput,
  liftReconcileInput,
  liftSubject,
  type WireInput,
  type WireReconcileInput,
} from "./wire.ts";

export interface Checker<Config> {
  check?(config: Config, subject: Subject): string[] | undefined;
}

export interface Aggregator<Config, Child, Parent> extends Checker<Config> {
  aggregate(config: Config, input: Input<Child, Parent>): Output;
}

export interface Controller<Config, Child, Parent> extends Checker<Config> {
  reconcile(config: Config, input: reconcile.Input<Child, Parent>): reconcile.Output;
}

export interface Transformer<Config, Child> extends Checker<Config> {
  transform(config: Config, object: Child): object | null | undefined;
}

/** A mistake that no stack shows, because the function is missing or has already returned. */
export class Mistake extends TypeError {
  /** The plugin's function. */
  readonly origin: unknown;

  constructor(message: string, origin: unknown) {
    super(message);
    this.origin = origin;
  }
}

export function aggregateExport<Config, Child, Parent>(plugin: Aggregator<Config, Child, Parent>) {
  return {
    check: checkExport(plugin),
    apply: (given: WireInput) =>
      call(plugin, "aggregate", [JSON.parse(given.config), liftInput(given)], lowerOutput),
  };
}

export function piecesExport<Config, Summary, Child, Parent>(
  exported: Pieces<Config, Summary, Child, Parent>,
) {
  const plugin = definePieces(exported);
  return {
    check: (config: string) =>
      plugin.check ? call(plugin, "check", [JSON.parse(config)], lowerNeeds) : { fields: [] },
    summarize: (given: WireInput) =>
      call(plugin, "summarize", [JSON.parse(given.config), liftInput(given)], lowerJson),
    merge(texts: string[], config: string) {
      const partials = texts.map((text) => JSON.parse(text));
      return call(plugin, "merge", [JSON.parse(config), partials], lowerJson);
    },
    finish(given: WireInput, text: string) {
      const args = [JSON.parse(given.config), liftInput(given), JSON.parse(text)];
      return call(plugin, "finish", args, lowerOutput);
    },
  };
}

export function reconcileExport<Config, Child, Parent>(plugin: Controller<Config, Child, Parent>) {
  return {
    check: checkExport(plugin),
    apply(given: WireReconcileInput) {
      const args = [JSON.parse(given.config), liftReconcileInput(given, read)];
      return call(plugin, "reconcile", args, lowerReconcileOutput);
    },
  };
}

export function transformExport<Config, Child>(plugin: Transformer<Config, Child>) {
  return {
    check: checkExport(plugin),
    apply: (object: string, config: string) =>
      call(plugin, "transform", [JSON.parse(config), JSON.parse(object)], lowerObject),
  };
}

export function checkExport<Config>(plugin: Checker<Config>) {
  return (config: string, subject: Subject) =>
    plugin.check
      ? call(plugin, "check", [JSON.parse(config), liftSubject(subject)], lowerNeeds)
      : { fields: undefined };
}

/** Calls one of a plugin's functions, and lowers its result. */
function call<Plugin, Lowered>(
  plugin: Plugin,
  name: keyof Plugin & string,
  args: unknown[],
  lower: (result: unknown) => Lowered,
): Lowered {
  const origin = plugin[name];
  if (typeof origin !== "function") throw new Mistake(`no function ${name} is exported`, origin);
  const result: unknown = origin.apply(plugin, args);
  if (result instanceof Promise) {
    throw new Mistake(`${name} returned a Promise; a plugin's functions cannot be async`, origin);
  }
  try {
    return lower(result);
  } catch (error) {
    if (error instanceof BadResult) throw new Mistake(`${name} returned ${error.message}`, origin);
    throw error;
  }
}
