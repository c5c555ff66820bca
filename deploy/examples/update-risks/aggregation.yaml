# Which of a platform's updates are safe for this cluster, going by its metrics.
#
#   tributary eval -f deploy/examples/update-risks --answers deploy/examples/update-risks/prometheus.answers
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: update-risks
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: PlatformVersion}
  prometheus:
    - name: prometheus
      url: http://prometheus-operated.monitoring.svc:9090
  plugin: {builtin: risks}
  status:
    fields: [availableUpdates, conditionalUpdates]
