# Whoever may view or edit a namespace may do the same with its Rollups. Only the operator may write
# their statuses.
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection, get, list, watch" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-rollups-{{ $role }}
  labels:
    {{- include "tributary.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tributary.dev]
    resources: [rollups]
    verbs: [{{ $verbs }}]
{{- end }}
{{- if (.Values.rollups).enabled }}
---
# A Rollup that names no ServiceAccount sees what this one may list. No Pod runs as it.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary-viewer") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tributary-viewer
  labels:
    {{- include "tributary.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: tributary-viewer, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-rollups
  labels:
    {{- include "tributary.labels" . | nindent 4 }}
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tributary-rollups
  labels:
    {{- include "tributary.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tributary-rollups}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
