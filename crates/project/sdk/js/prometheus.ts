/** Asks a declared endpoint, during `aggregate`, `finish` and `reconcile` only. */

import { type Json, PluginError } from "./index.ts";
import { host } from "./services.ts";
import { lowerText } from "./wire.ts";

/**
 * The `data` member of an instant query's response. Throws a PluginError if the query failed. Never
 * blocks: `undefined` means pending, and the host calls again when the answer is in.
 */
export function query<Data = Json>(endpoint: string, expression: string): Data | undefined {
  const answer = host.query(
    lowerText(endpoint, "the endpoint"),
    lowerText(expression, "the query"),
  );
  if (answer.tag === "failed") throw new PluginError(answer.val);
  return answer.tag === "ready" ? JSON.parse(answer.val) : undefined;
}
