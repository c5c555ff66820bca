// The conformance reconciler.

import type { Json } from "#tributary";
import * as cache from "#tributary/cache";
import type { Held, Input, Output, Wanted } from "#tributary/reconcile";
import { type Config, describe, misbehave } from "./shared.ts";

export { check } from "./shared.ts";

type Wishes = Config & { want?: Wanted[]; hold?: Held[]; finalized?: boolean };

export function reconcile(
  config: Wishes,
  input: Input<Json, { metadata: { name: string } }>,
): Output {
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
