apiVersion: tributary.dev/v1alpha1
kind: Plugin
metadata:
  name: "released"
spec:
  source: {file: plugin.wasm}
---
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: "released"
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Pool}
  sources:
    - name: pods
      apiVersion: v1
      kind: Pod
      match: {by: Label, label: pool}
      transforms:
        - name: "released"
          config: {maxRestarts: 3}
  plugin: {builtin: health}
  status:
    fields: [health, healthy, total]
