# A Product is as healthy as its Features, and a Feature as its Deployments. The first Aggregation
# reads the Ready condition that the second writes; neither knows of the other.
#
#   tributary eval -f deploy/examples/two-levels
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: product-health
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Product}
  sources:
    - name: features
      apiVersion: demo.tributary.dev/v1
      kind: Feature
      match: {by: Label, label: demo.tributary.dev/product}
  plugin: {builtin: health}
  status:
    fields: [health]
    conditions: [Ready]
---
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: feature-health
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Feature}
  sources:
    - name: deployments
      apiVersion: apps/v1
      kind: Deployment
      match: {by: Label, label: demo.tributary.dev/feature}
  plugin: {builtin: health}
  status:
    fields: [health]
    conditions: [Ready]
