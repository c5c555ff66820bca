# Two Nodes and their Pods. The network daemon on `node-b` is not ready.
# This folder is for `tributary eval`: `kubectl apply -f` does not enter it.
apiVersion: v1
kind: Node
metadata:
  name: node-a
status:
  conditions:
    - type: Ready
      status: "True"
      reason: KubeletReady
      lastHeartbeatTime: "2026-01-01T00:05:00Z"
      lastTransitionTime: "2026-01-01T00:00:00Z"
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
status:
  conditions:
    - type: Ready
      status: "True"
      reason: KubeletReady
      lastHeartbeatTime: "2026-01-01T00:05:00Z"
      lastTransitionTime: "2026-01-01T00:00:00Z"
---
apiVersion: v1
kind: Pod
metadata:
  name: network-4hx7c
  namespace: default
  ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: network, controller: true}
spec:
  nodeName: node-a
  containers:
    - {name: network, image: "nginx:1.28"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: network-q8v2n
  namespace: default
  ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: network, controller: true}
spec:
  nodeName: node-b
  containers:
    - {name: network, image: "nginx:1.28"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "False"}
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-0
  namespace: default
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}
spec:
  nodeName: node-a
  containers:
    - {name: cache, image: "nginx:1.28"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "False"}
