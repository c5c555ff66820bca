// Counts a Pool's running Pods.

import { type Input, type Output, PluginError, type Subject } from "#tributary";

interface Config {
  minimum: number;
}

interface Pod {
  status?: { phase?: string };
}

/** Names the fields that `aggregate` reads. It is shown no others. */
export function check(config: Config, subject: Subject): string[] {
  if (!Number.isInteger(config.minimum) || config.minimum < 0) {
    throw new PluginError("minimum must be a whole number, 0 or more");
  }
  return subject.source === undefined ? [] : ["/status/phase"];
}

export function aggregate(config: Config, input: Input<Pod>): Output {
  const running = input.children().filter((pod) => pod.status?.phase === "Running").length;
  return { status: { running, enough: running >= config.minimum } };
}
