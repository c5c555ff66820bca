// The conformance transform.

/** @import { Json } from "#tributary" */
/** @import { Config } from "./shared.js" */
import * as log from "#tributary/log";
import { misbehave } from "./shared.js";

export { check } from "./shared.js";

/** @type {(config: Config, child: Json) => Json | undefined} */
export function transform(config, child) {
  if (config.do === "echo") return { ...child, text: config.text };
  if (config.do !== "log") misbehave(config);
  log.info(`info ${config.text}`);
  return undefined;
}
