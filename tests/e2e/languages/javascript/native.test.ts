// Runs the conformance plugin through `#tributary/testing`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PluginError } from "#tributary";
import * as cache from "#tributary/cache";
import type { Output } from "#tributary/reconcile";
import * as testing from "#tributary/testing";
import * as plugin from "../aggregate.ts";

test("the log is captured", () => {
  const { logs, status } = testing.aggregate(plugin, { config: { do: "log", text: "a" } });
  const levels = ["debug", "info", "warn", "error"];
  assert.deepEqual(logs, levels.map((level) => ({ level, message: `${level} a` })));
  assert.equal(status, undefined);
});

test("a fake answers reads, during its own call only", () => {
  const config = { do: "read", text: "settings", filter: { name: "b" } };
  const { status } = testing.aggregate(plugin, {
    config,
    cache: (source, { name }) => [testing.group(source, [{ spec: name }])],
  });
  assert.partialDeepStrictEqual(status, { result: [{ source: "settings", specs: ["b"] }] });
  assert.throws(() => cache.read("settings"), /only during a call of an aggregator/);
  assert.throws(() => testing.aggregate(plugin, { config }), PluginError);
});

test("a fake answers queries", () => {
  const config = { do: "query", text: "up" };
  const result = (prometheus: (...question: string[]) => unknown) =>
    testing.aggregate(plugin, { config, prometheus }).status?.result;
  assert.deepEqual(result((...question) => question), ["main", "up"]);
  assert.equal(result(() => undefined), "pending");
  assert.throws(() => testing.aggregate(plugin, { config }), PluginError);
});

test("check gives its fields or its error", () => {
  const subject = { source: "children", apiVersion: "v1", kind: "Pod" };
  const check = (action: string) =>
    testing.check(plugin, { config: { do: action, text: "Pod" }, subject });
  assert.deepEqual(check("echo").fields, ["/spec/value"]);
  assert.throws(() => check("reject"), /children is v1 Pod/);
});

test("pieces of every size give the whole result, and see only the fields asked for", () => {
  const children = [1, 2, 3, 4, 5].map((value) => ({ spec: { value } }));
  const given = {
    config: { do: "list", text: "and" },
    parent: { spec: { shown: 1, hidden: 2 } },
    groups: [testing.group("a", children), { ...testing.group("b", children), missing: ["c"] }],
    now: new Date("2031-02-03T04:05:06Z"),
    cache: () => [testing.group("settings", [{}])],
  };
  const whole = testing.aggregate(plugin, given);
  assert.equal(whole.requeueAfterMs, 90_000);
  for (const size of [1, 3, 10]) {
    assert.deepEqual(testing.aggregateInPieces(plugin, given, size), whole);
  }
  const failing = { ...given, config: { do: "list", text: "merge" } };
  assert.throws(() => testing.aggregateInPieces(plugin, failing, 1), /ошибка в merge/);
});

test("a result is checked as in the sandbox", () => {
  const transform = () => ({ spec: { ratio: Number.NaN } });
  const call = () => testing.transform({ transform }, { config: {}, object: {} });
  assert.throws(call, /transform returned NaN at spec\.ratio/);
});

test("nothing but an empty array passes for no children", () => {
  const call = (output: unknown) =>
    testing.reconcile({ reconcile: () => output as Output }, { config: {} });
  assert.deepEqual(call({ children: [] }).children, []);
  for (const [output, message] of [
    [undefined, /returned undefined, but it must return \{ children,/],
    [[], /returned an array, but/],
    [{ status: {} }, /undefined at children, which must be an array/],
    [{ children: null }, /null at children,/],
    [{ children: [undefined] }, /undefined at children\[0\], which must be an object/],
    [{ children: [], hold: [] }, /the unknown key "hold"/],
    [{ children: [], held: [{ kind: "Pod" }] }, /at held\[0\]\.apiVersion/],
    [{ children: [], finalized: "no" }, /at finalized, which must be true or false/],
  ] as const) {
    assert.throws(() => call(output), message);
  }
});
