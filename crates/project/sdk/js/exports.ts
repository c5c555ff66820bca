/** Turns a plugin's module into the contract's export. */

import { type Input, type Output, PluginError, type Subject } from "./index.ts";
import { liftGroup, lowerJson, type WireGroup } from "./wire.ts";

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
    apply: (given: { parent: string; children: WireGroup[]; config: string; now: string }) =>
      enter(() => {
        const groups = given.children.map(liftGroup<Child>);
        const output = plugin.aggregate(JSON.parse(given.config), {
          parent: JSON.parse(given.parent),
          groups,
          now: new Date(given.now),
          children: (source) =>
            groups.flatMap((it) => (it.source === (source ?? it.source) ? it.objects : [])),
        });
        const { status, requeueAfterMs: delay } = settled(output);
        // Rounded up: a plugin that is woken before its deadline would only have to ask again.
        const millis = delay === undefined ? undefined : BigInt(Math.max(0, Math.ceil(delay)));
        return { status: lowerJson(status), requeueAfterMs: millis };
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
