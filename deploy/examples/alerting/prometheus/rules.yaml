# Pages the shop's own team as soon as its Rollup has been Degraded for two minutes.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: shop
  namespace: default
spec:
  groups:
    - name: shop
      rules:
        - alert: ShopDegraded
          expr: >-
            max by (namespace, name)
            (max_over_time(tributary_rollup_health{name="shop", health="Degraded"}[1m]))
          for: 2m
          labels: {severity: critical, team: shop}
          annotations:
            description: "`kubectl -n {{ $labels.namespace }} describe rollup shop` has the cause."
