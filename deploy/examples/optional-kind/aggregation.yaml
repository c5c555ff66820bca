# A Site is as healthy as its Deployments and, on a cluster that has cert-manager, its Certificates.
#
#   tributary eval -f deploy/examples/optional-kind/*.yaml    # without cert-manager
#   tributary eval -f deploy/examples/optional-kind           # with it
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: optional-kind
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Site}
  sources:
    - name: deployments
      apiVersion: apps/v1
      kind: Deployment
      match: {by: Label, label: demo.tributary.dev/site}
    - name: certificates
      apiVersion: cert-manager.io/v1
      kind: Certificate
      match: {by: Label, label: demo.tributary.dev/site}
      optional: true
  plugin: {builtin: health}
  status:
    fields: [health]
    conditions: [Ready]
