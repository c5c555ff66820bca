# The conformance plugin does what its config's `do` says, in the same way in every language.
apiVersion: tributary.dev/v1alpha1
kind: Plugin
metadata: {name: guest}
spec:
  source: {file: plugin.wasm}
  limits: {timeout: 1m, output: 4Mi}
---
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata: {name: aggregate}
spec:
  parent: {apiVersion: test.example/v1, kind: Parent}
  sources:
    - name: children
      apiVersion: test.example/v1
      kind: Child
      match: {by: Field, child: /metadata/name, parent: /spec/children}
      required: true
    - name: settings
      apiVersion: test.example/v1
      kind: Setting
      match: {by: Lookup}
  prometheus:
    - {name: main, url: "http://prometheus.example"}
  plugin: {name: guest, config: {do: echo}}
  status: {fields: [result]}
---
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata: {name: members}
spec:
  parent: {apiVersion: test.example/v1, kind: Fleet}
  sources:
    - {name: optional, apiVersion: test.example/v1, kind: Extra, match: {by: All}, optional: true}
    - {name: copies, apiVersion: test.example/v1, kind: Child, match: {by: All}, clusters: {}}
  plugin: {name: guest, config: {do: echo}}
  status: {fields: [result]}
---
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata: {name: transform}
spec:
  parent: {apiVersion: test.example/v1, kind: Owner}
  sources:
    - name: children
      apiVersion: test.example/v1
      kind: Child
      match: {by: All}
      transforms: [{name: guest, config: {do: echo}}]
  plugin: {builtin: health}
  status: {fields: [health]}
---
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata: {name: pieces}
spec:
  parent: {apiVersion: test.example/v1, kind: Batch}
  sources:
    - name: children
      apiVersion: test.example/v1
      kind: Child
      match: {by: Field, child: /metadata/name, parent: /spec/children}
      required: true
    - {name: copies, apiVersion: test.example/v1, kind: Copy, match: {by: All}, clusters: {}}
    - {name: settings, apiVersion: test.example/v1, kind: Setting, match: {by: Lookup}}
  plugin: {name: guest, config: {do: list}}
  status: {fields: [result]}
---
apiVersion: tributary.dev/v1alpha1
kind: Controller
metadata: {name: reconcile}
spec:
  parent: {apiVersion: test.example/v1, kind: Site}
  children:
    - {name: children, apiVersion: test.example/v1, kind: Child}
    - {name: services, apiVersion: v1, kind: Service}
  sources:
    - {name: settings, apiVersion: test.example/v1, kind: Setting, match: {by: All}}
    - {name: copies, apiVersion: test.example/v1, kind: Copy, match: {by: All}, clusters: {}}
  prometheus:
    - {name: main, url: "http://prometheus.example"}
  plugin: {name: guest, config: {do: echo}}
  status: {fields: [result]}
  finalize: true
---
apiVersion: tributary.dev/v1alpha1
kind: Controller
metadata: {name: cluster-scoped}
spec:
  parent: {apiVersion: v1, kind: Namespace}
  children:
    - {name: services, apiVersion: v1, kind: Service}
  plugin: {name: guest, config: {do: want}}
