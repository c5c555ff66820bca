// The conformance aggregator.

/** @import { Output } from "#tributary" */
/** @import { Given } from "./pieces.js" */
/** @import { Config } from "./shared.js" */
import * as cache from "#tributary/cache";
import * as log from "#tributary/log";
import * as prometheus from "#tributary/prometheus";
import * as calls from "./calls.js";
import { listChildren, report } from "./pieces.js";
import { describe, misbehave } from "./shared.js";

export { pieces } from "./pieces.js";
export { check } from "./shared.js";

/** @type {(config: Config, input: Given) => Output} */
export function aggregate(config, input) {
  const { text } = config;
  switch (config.do) {
    case "echo": {
      const now = input.now.toISOString().replace(".000", "");
      const groups = input.groups.map(describe);
      const result = { parent: input.parent.metadata.name, text, now, groups };
      return { status: { result }, requeueAfterMs: 90_000 };
    }
    case "list":
      return report(config, input, listChildren(config, input));
    case "call":
      return { status: { result: calls.run(input) } };
    case "read":
      return { status: { result: cache.read(text, config.filter).map(describe) } };
    case "query":
      return { status: { result: prometheus.query("main", text) ?? "pending" } };
    case "log":
      log.debug(`debug ${text}`);
      log.info(`info ${text}`);
      log.warn(`warn ${text}`);
      log.error(`error ${text}`);
      console.log(`printed ${text}`);
      return {};
    default:
      return misbehave(config);
  }
}
