# What a cluster makes of the Job. Shard 0 has succeeded, and shard 1 is on its second attempt.
# This folder is for `tributary eval`: `kubectl apply -f` does not enter it.
apiVersion: v1
kind: Pod
metadata:
  name: reindex-0-x7k2p
  namespace: default
  labels: {batch.kubernetes.io/job-name: reindex}
  annotations:
    batch.kubernetes.io/job-completion-index: "0"
    demo.tributary.dev/progress: 480/500
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: reindex, controller: true}
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "busybox:1.37", command: [sleep, "300"]}
status:
  phase: Succeeded
---
apiVersion: v1
kind: Pod
metadata:
  name: reindex-1-b9d4w
  namespace: default
  labels: {batch.kubernetes.io/job-name: reindex}
  annotations:
    batch.kubernetes.io/job-completion-index: "1"
    demo.tributary.dev/progress: 30/500
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: reindex, controller: true}
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "busybox:1.37", command: [sleep, "300"]}
status:
  phase: Failed
---
apiVersion: v1
kind: Pod
metadata:
  name: reindex-1-m5q8z
  namespace: default
  labels: {batch.kubernetes.io/job-name: reindex}
  annotations:
    batch.kubernetes.io/job-completion-index: "1"
    demo.tributary.dev/progress: 120/500
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: reindex, controller: true}
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "busybox:1.37", command: [sleep, "300"]}
status:
  phase: Running
