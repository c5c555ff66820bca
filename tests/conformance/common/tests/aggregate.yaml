version: 1
name: the whole input arrives, cut to the fields that check asked for
aggregation: aggregate
config: {do: echo, text: "настройка ⚙"}
parent:
  apiVersion: test.example/v1
  kind: Parent
  metadata: {name: p}
  spec: {children: [a, b, нет]}
now: 2031-02-03T04:05:06Z
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata: {name: a}
    spec:
      hidden: not asked for
      value: &value
        text: ["Привет, 世界 🦀", "\"\\/\b\f\n\r\t\x01\0 <a>&\u2028", ""]
        numbers: [0, -7, 9007199254740991, 0.1, -2.5e-9]
        empty: [{}, [], null]
        truth: [true, false]
        "ключ/~": an awkward key
expect:
  wakeUp: 90s
  status:
    result:
      parent: p
      text: настройка ⚙
      now: 2031-02-03T04:05:06Z
      groups:
        - source: children
          cluster: local
          labels: {}
          freshness: current
          missing: [b, нет]
          specs: [{value: *value}]
        - {source: settings, cluster: local, labels: {}, freshness: current, missing: [], specs: []}
---
version: 1
name: every cluster has a group, with its labels and its freshness
aggregation: members
config: {do: echo, text: ""}
parent: {apiVersion: test.example/v1, kind: Fleet, metadata: {name: f}}
clusters:
  eu:
    labels: {region: eu, tier: gold}
    objects: [{apiVersion: test.example/v1, kind: Child, metadata: {name: a}, spec: {value: 1}}]
  old: {stale: true, objects: []}
  silent: {}
expect:
  status:
    result:
      parent: f
      text: ""
      now: 2026-01-01T00:00:00Z
      groups:
        - {source: optional, cluster: local, labels: {}, freshness: absent, missing: [], specs: []}
        - source: copies
          cluster: eu
          labels: {region: eu, tier: gold}
          freshness: current
          missing: []
          specs: [{value: 1}]
        - {source: copies, cluster: old, labels: {}, freshness: stale, missing: [], specs: []}
        - {source: copies, cluster: silent, labels: {}, freshness: unknown, missing: [], specs: []}
---
version: 1
name: check is told of the parent
aggregation: aggregate
config: {do: reject, text: Parent}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
expect:
  error: "отказ: the parent is test.example/v1 Parent"
---
version: 1
name: check is told of each source
aggregation: aggregate
config: {do: reject, text: Setting}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
expect:
  error: "отказ: settings is test.example/v1 Setting"
---
version: 1
name: an error keeps its text
aggregation: aggregate
config: {do: fail, text: "ошибка 🦀"}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
expect:
  error: ошибка 🦀
---
version: 1
name: a crash keeps its text
aggregation: aggregate
config: {do: crash, text: "авария 🦀"}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
expect:
  error: авария 🦀
