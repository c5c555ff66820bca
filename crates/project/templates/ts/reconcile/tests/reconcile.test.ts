// `npm test` runs these in Node.js, with no build.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as testing from "#tributary/testing";
import * as plugin from "../reconcile.ts";

test("each member is greeted", () => {
  const parent = { metadata: { name: "web" }, spec: { members: ["ada"] } };
  const { children } = testing.reconcile(plugin, { config: { greeting: "Hi" }, parent });
  assert.deepEqual(children[0].data, { greeting: "Hi, ada" });
});
