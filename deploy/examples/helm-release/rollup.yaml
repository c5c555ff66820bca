# The health of the release `shop`. Helm keeps a release in Secrets, which the `view` role may not
# list, so the Rollup has a ServiceAccount with both rights.
#
#   helm install shop deploy/examples/helm-release/chart
#   kubectl apply -f deploy/examples/helm-release/rollup.yaml
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata: {name: shop, namespace: default}
spec:
  helmRelease: shop
  serviceAccountName: release-reader
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: release-reader, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: release-reader, namespace: default}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: release-reader, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: release-reader}
subjects:
  - {kind: ServiceAccount, name: release-reader, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: release-reader-view, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: release-reader, namespace: default}
