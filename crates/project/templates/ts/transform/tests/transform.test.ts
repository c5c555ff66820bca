// `npm test` runs these in Node.js, with no build.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as testing from "#tributary/testing";
import * as plugin from "../transform.ts";

test("a Pod at the limit of restarts is left as it is", () => {
  const pod = { status: { phase: "Running", containerStatuses: [{ restartCount: 3 }] } };
  const { object } = testing.transform(plugin, { config: { maxRestarts: 3 }, object: pod });
  assert.deepEqual(object, pod);
});
