// A Metacontroller hook that gives each of a parent's names a ConfigMap, filled from a related one.

import { adapt } from "#tributary/metacontroller";

function customize({ parent }) {
  return { relatedResources: [{ apiVersion: "v1", resource: "configmaps", names: [parent.spec.from] }] };
}

function sync({ parent, children, related }) {
  const { data } = related["ConfigMap.v1"][parent.spec.from];
  const copy = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
  const status = { copies: Object.keys(children["ConfigMap.v1"]) };
  // The last child waits until the status has been written, and nothing else wakes the hook then.
  const isComplete = parent.status?.copies?.length >= parent.spec.names.length;
  return { status, children: [...parent.spec.names, ...(isComplete ? ["last"] : [])].map(copy) };
}

function finalize({ children }) {
  const remaining = Object.values(children["ConfigMap.v1"]);
  return { children: remaining.slice(1), finalized: remaining.length === 0 };
}

export const { check, reconcile } = adapt({ sync, finalize, customize });
