# A Service says whether any of its Pods is ready, so that a script can wait for it:
#
#   tributary eval -f deploy/examples/service-pods
#   kubectl wait --for condition=Serving service/docs
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: service-pods
spec:
  parent:
    apiVersion: v1
    kind: Service
    selector:
      matchLabels: {demo.tributary.dev/serving: report}
  sources:
    - {name: pods, apiVersion: v1, kind: Pod, match: {by: Selector}}
  plugin:
    builtin: cel
    config:
      variables:
        ready: |
          sources.pods.filter(p, p.?status.conditions.orValue([])
            .exists(c, c.type == 'Ready' && c.status == 'True')).size()
      conditions:
        - type: Serving
          status: variables.ready > 0
          reason: "variables.ready > 0 ? 'PodsReady' : 'NoPodsReady'"
          message: "'%d of %d Pods are ready'.format([variables.ready, sources.pods.size()])"
  status:
    conditions: [Serving]
