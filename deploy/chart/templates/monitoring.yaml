{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary" "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tributary}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps a Rollup's or a parent's `namespace` from being replaced with the operator's.
      honorLabels: true
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- /* Only the chart knows which shards should be up, so each gets a copy of the first rule. */}}
{{- $group := (.Files.Get "files/alerts.yaml" | fromYaml).groups | first }}
{{- $down := list }}
{{- range include "tributary.deployments" . | fromJsonArray }}
  {{- if .replicas }}
    {{- $rule := first $group.rules | deepCopy }}
    {{- $_ := replace (quote "tributary") (quote .name) $rule.expr | set $rule "expr" }}
    {{- $down = append $down $rule }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary" "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- concat $down (rest $group.rules) | toYaml | nindent 8 }}
{{- end }}

{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tributary.metadata" (dict "root" . "name" "tributary-dashboard" "labels" .Values.dashboard.labels) | nindent 2 }}
data:
  {{- (.Files.Glob "files/dashboard.json").AsConfig | nindent 2 }}
{{- end }}
