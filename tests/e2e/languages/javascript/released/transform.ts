// Leaves out finished Pods, and marks those that keep restarting as failed.

import { PluginError } from "#tributary";

interface Config {
  maxRestarts: number;
}

interface Pod {
  status?: { phase?: string; containerStatuses?: { restartCount: number }[] };
}

/** Names the fields that `transform` reads or passes on. It is shown no others. */
export function check(config: Config): string[] {
  if (!Number.isInteger(config.maxRestarts)) {
    throw new PluginError("maxRestarts must be a whole number");
  }
  return ["/status/phase", "/status/conditions", "/status/containerStatuses/*/restartCount"];
}

export function transform(config: Config, pod: Pod): Pod | undefined {
  if (pod.status?.phase === "Succeeded") return undefined;
  const containers = pod.status?.containerStatuses ?? [];
  const restarts = containers.reduce((sum, container) => sum + container.restartCount, 0);
  if (restarts <= config.maxRestarts) return pod;
  return { ...pod, status: { ...pod.status, phase: "Failed" } };
}
