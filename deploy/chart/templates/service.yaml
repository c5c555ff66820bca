{{- /* One for each Deployment, since Prometheus takes its name for the job's. */}}
{{- range include "tributary.deployments" . | fromJsonArray }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tributary.metadata" (dict "root" $ "name" .name "labels" .selector) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- toYaml .selector | nindent 4 }}
  ports:
    - {name: http, port: {{ int $.Values.port }}, targetPort: http}
{{- end }}
