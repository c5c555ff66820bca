{{- if .Values.podDisruptionBudget.enabled }}
{{- range include "tributary.deployments" . | fromJsonArray }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tributary.metadata" (dict "root" $ "name" .name "labels" .selector) | nindent 2 }}
spec:
  # Neither a single replica nor a broken one holds up a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- toYaml .selector | nindent 6 }}
{{- end }}
{{- end }}
