apiVersion: demo.tributary.dev/v1
kind: PlatformVersion
metadata:
  name: platform
spec:
  updates:
    - {version: 4.9.3, image: "registry.example/platform:4.9.3"}
  conditionalUpdates:
    - release: {version: 4.9.4, image: "registry.example/platform:4.9.4"}
      risks:
        - name: SlowDiskMigration
          message: The storage migration can time out on slow disks.
          url: https://example.com/risks/17
          matchingRules:
            # No firing alert is an answer too, so an empty result becomes 0.
            - type: PromQL
              promql:
                promql: group(ALERTS{alertname="SlowDisk",alertstate="firing"}) or vector(0)
    - release: {version: 4.10.0, image: "registry.example/platform:4.10.0"}
      risks:
        - name: OldKernel
          message: Nodes with a 4.x kernel lose their network.
          url: https://example.com/risks/21
          matchingRules:
            # Without the metric nothing is known, so the result stays empty and the evaluation fails.
            - type: PromQL
              promql:
                promql: group(kube_node_info{kernel_version=~"4[.].*"}) or 0 * group(kube_node_info)
    - release: {version: 4.10.1, image: "registry.example/platform:4.10.1"}
      risks:
        - name: Withdrawn
          message: This release corrupts its own backups.
          url: https://example.com/risks/22
          matchingRules:
            - type: Always
