// Runs the cases in `cases.json` through the adapter, and prints what each gives.

import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { adapt } from "#tributary/metacontroller";
import * as testing from "#tributary/testing";

function run(given) {
  const seen = { reads: [] };
  const hook = (name) => (request) => {
    const hasNewStatus = !isDeepStrictEqual(request.parent.status, given.parent.status);
    if (hasNewStatus) return given.later ?? given.response;
    Object.assign(seen, { hook: name, request: structuredClone(request) });
    Object.assign(seen, { observed: request.children, related: request.related });
    request.parent.metadata = {};
    return given.response;
  };
  const plugin = adapt({
    sync: hook("sync"),
    finalize: hook("finalize"),
    customize: given.rules && (() => ({ relatedResources: given.rules })),
  });
  const { config, parent, finalizing } = given;
  try {
    testing.check(plugin, {
      config,
      subject: { source: "secrets", apiVersion: "v1", kind: "Secret" },
    });
    const { held, requeueAfterMs, ...outcome } = testing.reconcile(plugin, {
      config,
      parent,
      finalizing,
      children: [
        testing.childGroup("pods", "v1", "Pod", given.pods),
        testing.childGroup("deployments", "apps/v1", "Deployment"),
      ],
      sources: [testing.group("matched", given.sources ?? [])],
      cache(source, { namespace, name, labels }) {
        seen.reads.push([source, namespace, name, labels]);
        return [testing.group(source, given.cache[source])];
      },
    });
    return { ...seen, ...outcome, held: held.map(({ kind }) => kind), delay: requeueAfterMs };
  } catch (error) {
    return { error: error.message, quotesPassword: error.message.includes("hunter2") };
  }
}

console.log(JSON.stringify(JSON.parse(readFileSync("cases.json", "utf8")).map(run)));
