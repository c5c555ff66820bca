apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tributary}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary
  labels:
    {{- include "tributary.labels" . | nindent 4 }}
rules:
  - apiGroups: [tributary.dev]
    resources: [aggregations, controllers, healthrules, memberclusters, plugins, rollups]
    verbs: [list, watch]
  - apiGroups: [tributary.dev]
    resources:
      [aggregations/status, controllers/status, memberclusters/status, plugins/status, rollups/status]
    verbs: [patch]
  # A Rollup is read live after a write that lost a race or got no answer.
  - apiGroups: [tributary.dev]
    resources: [rollups]
    verbs: [get]
  # For the finalizer that status.onDelete and a Controller's finalize need.
  - apiGroups: [tributary.dev]
    resources: [aggregations, controllers]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
# Access to parents, sources and children. Kubernetes fills in the rules, and naming them here, even
# as an empty list, would take them away at each upgrade.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-aggregated
  labels:
    {{- include "tributary.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {tributary.dev/aggregate-to-operator: "true"}
{{- range list "tributary" "tributary-aggregated" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels:
    {{- include "tributary.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
