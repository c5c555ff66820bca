# A Workflow's status.progress is the sum of what its tasks report. This is for a cluster where no
# other controller writes that field; beside Argo's own, see workflow-progress-annotation.
#
#   tributary eval -f deploy/examples/argo-stand-in.yaml -f deploy/examples/workflow-progress
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: workflow-progress
spec:
  parent:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    selector:
      matchLabels: {demo.tributary.dev/progress: status}
  sources:
    - name: pods
      apiVersion: v1
      kind: Pod
      selector:
        matchExpressions: [{key: workflows.argoproj.io/workflow, operator: Exists}]
      match: {by: Label, label: workflows.argoproj.io/workflow}
    - name: results
      apiVersion: argoproj.io/v1alpha1
      kind: WorkflowTaskResult
      match: {by: Label, label: workflows.argoproj.io/workflow}
  plugin: {builtin: progress}
  status:
    fields: [progress]
