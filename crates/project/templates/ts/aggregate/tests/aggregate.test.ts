// `npm test` runs these in Node.js, with no build.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as testing from "#tributary/testing";
import * as plugin from "../aggregate.ts";

test("a Pod with no status is not running", () => {
  const pods = testing.group("pods", [{ status: { phase: "Running" } }, {}]);
  const { status } = testing.aggregate(plugin, { config: { minimum: 2 }, groups: [pods] });
  assert.deepEqual(status, { running: 1, enough: false });
});
