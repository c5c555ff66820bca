# An Aggregation's parents get metrics and Events only if `report` asks for them. The kind App is
# defined in ../app-health/crd.yaml.
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: app-health
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: App}
  sources:
    - name: deployments
      apiVersion: apps/v1
      kind: Deployment
      match: {by: Label, label: app.kubernetes.io/part-of}
  plugin: {builtin: health}
  status:
    fields: [health, healthy, total]
    conditions: [Ready]
  report: {metrics: true, events: true}
