// Counts a Pool's running Pods.

/** @import { Input, Output, Subject } from "#tributary" */
import { PluginError } from "#tributary";

/** @typedef {{ minimum: number }} Config */
/** @typedef {{ status?: { phase?: string } }} Pod */

/**
 * Names the fields that `aggregate` reads. It is shown no others.
 * @type {(config: Config, subject: Subject) => string[]}
 */
export function check(config, subject) {
  if (!Number.isInteger(config.minimum) || config.minimum < 0) {
    throw new PluginError("minimum must be a whole number, 0 or more");
  }
  return subject.source === undefined ? [] : ["/status/phase"];
}

/** @type {(config: Config, input: Input<Pod>) => Output} */
export function aggregate(config, input) {
  const running = input.children().filter((pod) => pod.status?.phase === "Running").length;
  return { status: { running, enough: running >= config.minimum } };
}
