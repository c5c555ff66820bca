/** Turns a plugin's module into the contract's export. */

import { type Input, type Output, PluginError, type Subject } from "./index.ts";
import { definePieces, type Pieces } from "./pieces.ts";
import { liftInput, lowerJson, lowerOutput, lowerPartial, type WireInput } from "./wire.ts";

interface Checker<Config> {
  check?(config: Config, subject: Subject): string[] | undefined;
}

interface Aggregator<Config, Child, Parent> extends Checker<Config> {
  aggregate(config: Config, input: Input<Child, Parent>): Output;
}

interface Transformer<Config, Child> extends Checker<Config> {
  transform(config: Config, object: Child): object | null | undefined;
}

export function aggregateExport<Config, Child, Parent>(plugin: Aggregator<Config, Child, Parent>) {
  return {
    check: checkExport(plugin),
    apply: (given: WireInput) =>
      enter(() => {
        const output = plugin.aggregate(JSON.parse(given.config), liftInput(given));
        return lowerOutput(settled(output));
      }),
  };
}

export function piecesExport<Config, Summary, Child, Parent>(
  exported: Pieces<Config, Summary, Child, Parent>,
) {
  const plugin = definePieces(exported);
  return {
    check: (config: string) =>
      enter(() => ({ fields: plugin.check ? settled(plugin.check(JSON.parse(config))) : [] })),
    summarize: (given: WireInput) =>
      enter(() => {
        const partial = plugin.summarize(JSON.parse(given.config), liftInput(given));
        return lowerPartial(settled(partial));
      }),
    merge: (texts: string[], config: string) =>
      enter(() => {
        const partials = texts.map((text) => JSON.parse(text));
        return lowerPartial(settled(plugin.merge(JSON.parse(config), partials)));
      }),
    finish: (given: WireInput, text: string) =>
      enter(() => {
        const output = plugin.finish(JSON.parse(given.config), liftInput(given), JSON.parse(text));
        return lowerOutput(settled(output));
      }),
  };
}

export function transformExport<Config, Child>(plugin: Transformer<Config, Child>) {
  return {
    check: checkExport(plugin),
    apply: (object: string, config: string) =>
      enter(() => lowerJson(settled(plugin.transform(JSON.parse(config), JSON.parse(object))))),
  };
}

function checkExport<Config>(plugin: Checker<Config>) {
  return (config: string, subject: Subject) =>
    enter(() => ({ fields: settled(plugin.check?.(JSON.parse(config), subject)) }));
}

/** A promise would pass for an empty result. */
function settled<T>(result: T): T {
  if (result instanceof Promise) throw new TypeError("a plugin's functions cannot be async");
  return result;
}

/** Runs a plugin's code so that both ways of failing leave their text with the host. */
function enter<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    // The bindings take whatever is thrown, or its `payload`, for the call's error text. Only what
    // escapes from them is reported by the engine, with its stack, and traps.
    throw {
      get payload(): string {
        if (error instanceof PluginError) return error.message;
        throw error instanceof Error ? error : new Error(String(error));
      },
    };
  }
}
