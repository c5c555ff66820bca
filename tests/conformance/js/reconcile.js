// The conformance reconciler.

/** @import { Json } from "#tributary" */
/** @import { Held, Input, Output, Wanted } from "#tributary/reconcile" */
/** @import { Config } from "./shared.js" */
import * as cache from "#tributary/cache";
import { describe, misbehave } from "./shared.js";

export { check } from "./shared.js";

/** @typedef {Config & { want?: Wanted[], hold?: Held[], finalized?: boolean }} Wishes */

/** @type {(config: Wishes, input: Input<Json, { metadata: { name: string } }>) => Output} */
export function reconcile(config, input) {
  const { text, want = [], hold: held, finalized } = config;
  const children = want.map((child) => (child.reason ? child : child.object));
  const output = { children, held, finalized };
  switch (config.do) {
    case "want":
      return output;
    case "echo": {
      const result = {
        parent: input.parent.metadata.name,
        text,
        now: input.now.toISOString().replace(".000", ""),
        finalizing: input.finalizing,
        children: input.childGroups.map(describe),
        sources: input.sourceGroups.map(describe),
      };
      return { ...output, status: { result }, requeueAfterMs: 90_000 };
    }
    case "entry":
      return { ...output, status: { result: input.children(text).length } };
    case "source":
      return { ...output, status: { result: input.sources(text).length } };
    case "read":
      return { ...output, status: { result: cache.read(text, config.filter).map(describe) } };
    default:
      return misbehave(config);
  }
}
