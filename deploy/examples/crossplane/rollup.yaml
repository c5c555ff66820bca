# The health of what the namespaced composite resource `shop` has composed. Put your own kind in the
# place of WebApp. Crossplane's kinds are in its role `crossplane-view`, and Kubernetes' own in `view`.
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata: {name: shop, namespace: default}
spec:
  inventoryOf: {apiVersion: demo.tributary.dev/v1, kind: WebApp, name: shop}
  serviceAccountName: composite-reader
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: composite-reader, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: composite-reader-crossplane, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crossplane-view}
subjects:
  - {kind: ServiceAccount, name: composite-reader, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: composite-reader-view, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: composite-reader, namespace: default}
