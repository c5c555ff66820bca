# The health of what the Kustomization `apps` has applied in its own namespace.
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata: {name: apps, namespace: default}
spec:
  inventoryOf: {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, name: apps}
