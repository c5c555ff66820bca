version: 1
name: a Pod that keeps restarting has failed
transform:
  apiVersion: v1
  kind: Pod
  metadata: {name: a, namespace: default}
  status: {phase: Running, containerStatuses: [{restartCount: 1}, {restartCount: 3}]}
expect:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default}
    status: {phase: Failed, containerStatuses: [{restartCount: 1}, {restartCount: 3}]}
---
version: 1
name: a finished Pod is left out
transform: {apiVersion: v1, kind: Pod, metadata: {name: a}, status: {phase: Succeeded}}
expect:
  object: null
