// Leaves out finished Pods, and marks those that keep restarting as failed.

import { PluginError } from "#tributary";

/** @typedef {{ maxRestarts: number }} Config */
/** @typedef {{ status?: { phase?: string, containerStatuses?: { restartCount: number }[] } }} Pod */

/**
 * Names the fields that `transform` reads or passes on. It is shown no others.
 * @type {(config: Config) => string[]}
 */
export function check(config) {
  if (!Number.isInteger(config.maxRestarts)) {
    throw new PluginError("maxRestarts must be a whole number");
  }
  return ["/status/phase", "/status/conditions", "/status/containerStatuses/*/restartCount"];
}

/** @type {(config: Config, pod: Pod) => Pod | undefined} */
export function transform(config, pod) {
  if (pod.status?.phase === "Succeeded") return undefined;
  const containers = pod.status?.containerStatuses ?? [];
  const restarts = containers.reduce((sum, container) => sum + container.restartCount, 0);
  if (restarts <= config.maxRestarts) return pod;
  return { ...pod, status: { ...pod.status, phase: "Failed" } };
}
