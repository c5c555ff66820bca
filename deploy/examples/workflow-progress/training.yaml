# A Workflow in mid-run, with three tasks:
#
#   fetch    20/20    has succeeded, and only status.nodes remembers it
#   fit      40/100   started from its Pod's annotation, and has since reported
#   plot     0/1      has said nothing
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: training
  namespace: default
  labels: {demo.tributary.dev/progress: status}
spec:
  entrypoint: main
status:
  phase: Running
  nodes:
    training: {type: DAG, phase: Running}
    training-1: {type: Pod, displayName: fetch, phase: Succeeded, progress: 20/20}
    training-2: {type: Pod, displayName: fit, phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: training-fit-2
  namespace: default
  labels: {workflows.argoproj.io/workflow: training}
  annotations:
    workflows.argoproj.io/node-id: training-2
    workflows.argoproj.io/progress: 0/100
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "busybox:1.37", command: [sleep, "600"]}
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTaskResult
metadata:
  name: training-2
  namespace: default
  labels: {workflows.argoproj.io/workflow: training}
progress: 40/100
---
apiVersion: v1
kind: Pod
metadata:
  name: training-plot-3
  namespace: default
  labels: {workflows.argoproj.io/workflow: training}
  annotations:
    workflows.argoproj.io/node-id: training-3
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "busybox:1.37", command: [sleep, "600"]}
