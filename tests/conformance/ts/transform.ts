// The conformance transform.

import type { Json } from "#tributary";
import * as log from "#tributary/log";
import { type Config, misbehave } from "./shared.ts";

export { check } from "./shared.ts";

export function transform(config: Config, child: Json): Json | undefined {
  if (config.do === "echo") return { ...child, text: config.text };
  if (config.do !== "log") misbehave(config);
  log.info(`info ${config.text}`);
  return undefined;
}
