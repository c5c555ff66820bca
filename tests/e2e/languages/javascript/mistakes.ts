// The conformance aggregator, which also makes the mistake that its config names.

import type { Output } from "#tributary";
import * as cache from "#tributary/cache";
import * as log from "#tributary/log";
import { Quantity } from "#tributary/quantity";
import * as conformance from "./conformance.ts";
import type { Given } from "./pieces.ts";
import type { Config } from "./shared.ts";

export { pieces } from "./conformance.ts";

class BudgetError extends Error {}

function raise(thrown: unknown): never {
  throw thrown;
}

function cycle(): object {
  const node: Record<string, unknown> = {};
  node.next = [node];
  return node;
}

const MISTAKES: Record<string, (input: Given) => unknown> = {
  subclass: () => raise(new BudgetError("over budget")),
  property: (input) => input.children()[0].spec,
  native: () => JSON.parse("{"),
  sdk: () => cache.read(5 as never),
  intl: () => new Intl.NumberFormat("de").format(1),
  value: () => raise({ code: 7 }),
  nothing: () => undefined,
  bare: () => ({ running: 1 }),
  list: () => ({ status: [1] }),
  promise: async () => ({}),
  nan: () => ({ status: { result: { pods: [{ ratio: 0 / 0 }] } } }),
  infinity: () => ({ status: { result: { "a.io/b": -1 / 0 } } }),
  map: () => ({ status: { result: new Map([[1, 2]]) } }),
  bigint: () => ({ status: { result: 1n } }),
  date: () => ({ status: { result: new Date("soon") } }),
  cycle: () => ({ status: { result: cycle() } }),
  negative: () => ({ requeueAfterMs: -5 }),
  endless: () => ({ requeueAfterMs: 1 / 0 }),
  harmless() {
    log.info("half 🦀".slice(0, -1));
    console.log("shown", { a: 1 });
    const result = [null, {}, Quantity.from("1Ki"), new Date(0), { skipped: undefined }];
    return { status: { result }, requeueAfterMs: null, requeueAfter: 5 };
  },
};

export function check(...[config, subject]: Parameters<typeof conformance.check>) {
  return config.text === "fields" ? ("/spec" as never) : conformance.check(config, subject);
}

export function aggregate(config: Config, input: Given): Output {
  if (config.do !== "mistake") return conformance.aggregate(config, input);
  return MISTAKES[config.text](input) as Output;
}
