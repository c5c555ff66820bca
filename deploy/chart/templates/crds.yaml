{{- /*
Helm never upgrades what is in a chart's crds folder, so these are templates. An uninstall keeps
them, because deleting a CRD deletes every object of its kind.
*/}}
{{- if .Values.crds.install }}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $metadata := dict "annotations" $kept "labels" (include "tributary.labels" . | fromYaml) }}
{{- range regexSplit "(?m)^---\\s*$" (.Files.Get "files/crds.yaml") -1 }}
---
{{ merge (fromYaml .) (dict "metadata" $metadata) | toYaml }}
{{- end }}
{{- end }}
