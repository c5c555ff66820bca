# Every composite resource of one kind gets the condition ResourcesHealthy. Put your own kind in the
# place of WebApp. It may be namespaced or cluster-scoped, of Crossplane v1 or v2, or a claim.
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: crossplane-webapps
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: WebApp}
  sources:
    - name: composed
      inventory: {format: Crossplane}
  plugin:
    builtin: health
    config: {condition: ResourcesHealthy, unrecognized: Unknown}
  status:
    conditions: [ResourcesHealthy]
