# What a cluster makes of the Deployments. The Pod of `worker` keeps crashing.
# This folder is for `tributary eval`: `kubectl apply -f` does not enter it.
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: frontend-7d4b9
  namespace: default
  generation: 1
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: frontend, controller: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: frontend}
  template:
    metadata:
      labels: {app: frontend}
    spec:
      containers:
        - {name: frontend, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: frontend-7d4b9-x2kqp
  namespace: default
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: frontend-7d4b9, controller: true}
spec:
  containers:
    - {name: frontend, image: "nginx:1.28"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: worker-5c8f6
  namespace: default
  generation: 1
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: worker, controller: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - {name: worker, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, readyReplicas: 0, availableReplicas: 0}
---
apiVersion: v1
kind: Pod
metadata:
  name: worker-5c8f6-m9wzt
  namespace: default
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: worker-5c8f6, controller: true}
spec:
  containers:
    - {name: worker, image: "nginx:1.28"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "False"}
  containerStatuses:
    - name: worker
      state:
        waiting: {reason: CrashLoopBackOff}
