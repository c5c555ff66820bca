# A Prometheus rule file. It expects each Deployment's Pods to be scraped as a job of its name.
groups:
  - name: tributary
    rules:
      # The chart repeats the first rule for each shard.
      - alert: TributaryDown
        expr: absent(up{job="tributary"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of a Tributary Deployment is running.
          description: >-
            Its parents' statuses stand still, and nothing marks them Unknown. Look at the Pods in
            the operator's namespace.

      - alert: TributaryNoLeader
        expr: max by (lease) (tributary_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Replicas are running, but none leads.
          description: >-
            No replica holds the Lease {{ $labels.lease }}, so statuses stand still. The replicas'
            logs have the cause.

      - alert: TributaryAggregationNotReady
        expr: >-
          max by (aggregation) (tributary_aggregation_ready) == 0
          unless max by (aggregation) (tributary_failing_parents) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An Aggregation is not at work.
          description: "`kubectl get aggregation {{ $labels.aggregation }}` has the cause."

      - alert: TributaryParentsFailing
        expr: max by (aggregation) (tributary_failing_parents) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some parents cannot be computed or written.
          description: >-
            {{ $value }} are failing. `kubectl describe aggregation {{ $labels.aggregation }}` has
            the first errors.

      - alert: TributaryControllerNotReady
        expr: max by (controller) (tributary_controller_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Controller does not keep the children of all its parents up to date.
          description: "`kubectl describe controllers.tributary.dev {{ $labels.controller }}` has the cause."

      - alert: TributaryWritesFailing
        expr: sum by (aggregation) (rate(tributary_writes_total{outcome=~"refused|unknown"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses status writes, or does not answer them.
          description: "`kubectl describe aggregation {{ $labels.aggregation }}` has its answers."

      - alert: TributaryStatusDelayed
        expr: >-
          histogram_quantile(0.9, sum by (aggregation, le) (rate(tributary_status_delay_seconds_bucket[5m])))
          > 15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Statuses lag behind their children.
          description: >-
            More than one write in ten of {{ $labels.aggregation }} comes over 15 seconds after its
            cause. The dashboard shows whether the plugin or the write limits hold it up.

      - alert: TributaryWatchFailing
        expr: max by (cluster, kind) (tributary_cache_failing_watches) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A kind cannot be watched.
          description: >-
            The watch on {{ $labels.kind }} in the cluster {{ $labels.cluster }} fails. The
            operator's log has the server's answer, and so has each Aggregation or Controller that
            reads it.

      - alert: TributaryPluginNotReady
        expr: min by (plugin) (tributary_plugin_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Plugin cannot be loaded.
          description: >-
            Its last good component, if any, is in use only until the operator restarts.
            `kubectl describe plugins.tributary.dev {{ $labels.plugin }}` has the cause.

      - alert: TributaryMemberUnreachable
        expr: min by (cluster) (tributary_member_reachable) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A member cluster cannot be reached.
          description: "`kubectl describe membercluster {{ $labels.cluster }}` has the cause."

      # The next two look only at status="True", so that a change between False and Unknown does not
      # restart them. The range bridges a change of leader, during which no replica has the series.
      # `exported_namespace` holds the object's namespace if the scrape does not honor labels.
      - alert: TributaryRollupUnhealthy
        expr: >-
          max by (namespace, exported_namespace, name)
          (max_over_time(tributary_rollup_condition{type="Ready", status="True"}[5m])) == 0
          unless on (namespace, exported_namespace, name)
          max_over_time(tributary_rollup_health{health="Suspended"}[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An application stays unhealthy.
          description: >-
            `kubectl -n {{ or $labels.exported_namespace $labels.namespace }} describe rollup
            {{ $labels.name }}` has the cause.

      - alert: TributaryParentUnhealthy
        expr: >-
          max by (aggregation, namespace, exported_namespace, name)
          (max_over_time(tributary_parent_condition{type="Ready", status="True"}[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A parent stays unhealthy.
          description: >-
            The Aggregation {{ $labels.aggregation }} does not find
            {{ with or $labels.exported_namespace $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}
            ready. Its Ready condition has the cause.

      - alert: TributaryConditionsUnreported
        expr: >-
          max by (aggregation) (tributary_unreported_parents) > 0
          or max by (namespace, exported_namespace) (tributary_unreported_rollups) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some parents or Rollups have no metrics, so no alert covers them.
          description: >-
            {{ $value }} in {{ or $labels.aggregation $labels.exported_namespace $labels.namespace }}
            are past the cap on series.
