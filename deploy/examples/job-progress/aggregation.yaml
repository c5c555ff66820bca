# A Job's Pods report in an annotation of their own. Each index is one task, however often it is
# retried. A Job's status has no field to spare, so the sum goes to an annotation too.
#
#   tributary eval -f deploy/examples/job-progress
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: job-progress
spec:
  parent:
    apiVersion: batch/v1
    kind: Job
    selector:
      matchLabels: {demo.tributary.dev/progress: annotation}
  sources:
    - name: pods
      apiVersion: v1
      kind: Pod
      selector:
        matchExpressions: [{key: batch.kubernetes.io/job-name, operator: Exists}]
      match: {by: Owner}
  plugin:
    builtin: progress
    config:
      progressAnnotation: demo.tributary.dev/progress
      taskAnnotation: batch.kubernetes.io/job-completion-index
  status:
    fields:
      - {from: /progress, to: /metadata/annotations/demo.tributary.dev~1progress}
