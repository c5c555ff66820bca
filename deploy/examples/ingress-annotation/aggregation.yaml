# Do the Services that an Ingress routes to exist? Its status belongs to the ingress controller and
# has no room for an answer, so the answer goes into annotations.
#
#   tributary eval -f deploy/examples/ingress-annotation
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: ingress-annotation
spec:
  parent:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    selector:
      matchLabels: {demo.tributary.dev/check-backends: "true"}
  sources:
    - name: backends
      apiVersion: v1
      kind: Service
      match:
        by: Field
        parent: /spec/rules/*/http/paths/*/backend/service/name
        child: /metadata/name
      required: true
  plugin: {builtin: health}
  status:
    fields:
      - {from: /health, to: /metadata/annotations/demo.tributary.dev~1backends}
      - {from: /unhealthy, to: /metadata/annotations/demo.tributary.dev~1backend-problems}
