# Where Argo's controller runs, it owns status.progress, so the sum goes to an annotation.
#
#   tributary eval -f deploy/examples/argo-stand-in.yaml -f deploy/examples/workflow-progress-annotation
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: workflow-progress-annotation
spec:
  parent:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    selector:
      matchLabels: {demo.tributary.dev/progress: annotation}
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
    fields:
      - {from: /progress, to: /metadata/annotations/demo.tributary.dev~1progress}
