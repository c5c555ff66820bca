# A condition on a Deployment that names its failing Pods, which it owns only through ReplicaSets.
#
#   tributary eval -f deploy/examples/grandchildren
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: grandchildren
spec:
  parent:
    apiVersion: apps/v1
    kind: Deployment
    selector:
      matchLabels: {demo.tributary.dev/pod-health: "true"}
  sources:
    - name: replicasets
      apiVersion: apps/v1
      kind: ReplicaSet
      match: {by: Owner}
    - name: pods
      apiVersion: v1
      kind: Pod
      match: {by: Owner, via: replicasets}
  plugin:
    builtin: health
    config: {condition: PodsHealthy}
  status:
    conditions: [PodsHealthy]
