# Each App is as healthy as the Helm release that has its name and namespace.
#
#   kubectl apply -f deploy/examples/app-health/crd.yaml
#   kubectl apply -f deploy/examples/helm-release/aggregation.yaml
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: helm-release
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: App}
  sources:
    - name: release
      inventory: {format: Helm}
  plugin:
    builtin: health
    config: {unrecognized: Unknown}
  status:
    fields: [health, healthy, total]
    conditions: [Ready]
---
apiVersion: demo.tributary.dev/v1
kind: App
metadata: {name: shop, namespace: default}
