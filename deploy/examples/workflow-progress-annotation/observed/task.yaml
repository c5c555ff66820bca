# What Argo makes of the Workflow, two minutes in. `kubectl apply -f` does not enter this folder;
# apply it yourself only on a cluster that has no Argo.
apiVersion: v1
kind: Pod
metadata:
  name: render
  namespace: default
  labels: {workflows.argoproj.io/workflow: render}
  annotations:
    workflows.argoproj.io/node-id: render
    workflows.argoproj.io/progress: 0/60
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "busybox:1.37", command: [sleep, "180"]}
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTaskResult
metadata:
  name: render
  namespace: default
  labels: {workflows.argoproj.io/workflow: render}
progress: 24/60
