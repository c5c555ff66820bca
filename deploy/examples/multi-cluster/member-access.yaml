# For each member: an account that can read the copies and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata: {name: tributary, namespace: shop}
---
apiVersion: v1
kind: Secret
metadata:
  name: tributary-token
  namespace: shop
  annotations: {kubernetes.io/service-account.name: tributary}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tributary, namespace: shop}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tributary, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tributary}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: shop}
