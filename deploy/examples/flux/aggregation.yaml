# Every Kustomization gets the condition InventoryHealthy, for its objects in any namespace. Flux's
# own conditions, among them Ready and Healthy, are left alone.
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: flux-kustomizations
spec:
  parent: {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
  sources:
    - name: applied
      inventory: {format: Flux}
      crossNamespace: true
  plugin:
    builtin: health
    config: {condition: InventoryHealthy, unrecognized: Unknown}
  status:
    conditions: [InventoryHealthy]
