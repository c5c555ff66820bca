# An Application lists its Deployments by name. One that is listed but does not exist is Missing.
#
#   tributary eval -f deploy/examples/listed-components
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: listed-components
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Application}
  sources:
    - name: components
      apiVersion: apps/v1
      kind: Deployment
      match: {by: Field, parent: /spec/components/*, child: /metadata/name}
      required: true
  plugin: {builtin: health}
  status:
    fields: [health]
    conditions: [Ready]
