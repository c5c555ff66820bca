# `plugin test` also computes each case in pieces, and reports any error or other output.
#
# With `do: list`, `summarize` lists its children, `merge` joins the lists with the config's text
# between them, and `finish` adds the rest of its input. `summarize` fails if it is shown the time, or
# the field `hidden`, which only the aggregator's check asks for. The step that `text` names fails too.
version: 1
name: every step gets its arguments, and the partial results stay in order
aggregation: pieces
config: {do: list, text: "и ⚙"}
parent:
  apiVersion: test.example/v1
  kind: Batch
  metadata: {name: p}
  spec: {children: [a, b, c, нет], shown: видно, hidden: скрыто}
now: 2031-02-03T04:05:06Z
objects:
  - {apiVersion: test.example/v1, kind: Child, metadata: {name: c}, spec: {value: 3}}
  - {apiVersion: test.example/v1, kind: Child, metadata: {name: a}, spec: {value: 1}}
  - apiVersion: test.example/v1
    kind: Child
    metadata: {name: b}
    spec:
      value: &value ["Привет, 世界 🦀", "\"\\\n\0<", 9007199254740991, 0.1, {}, [], null, true]
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: b}}
clusters:
  eu:
    labels: {region: eu}
    objects: [{apiVersion: test.example/v1, kind: Copy, metadata: {name: a}, spec: {value: 4}}]
  old:
    stale: true
    objects: [{apiVersion: test.example/v1, kind: Copy, metadata: {name: a}, spec: {value: 5}}]
  silent: {}
expect:
  wakeUp: 90s
  status:
    result:
      children:
        - {source: children, cluster: local, labels: {}, freshness: current, value: 1, shown: видно}
        - и ⚙
        - {source: children, cluster: local, labels: {}, freshness: current, value: *value, shown: видно}
        - и ⚙
        - {source: children, cluster: local, labels: {}, freshness: current, value: 3, shown: видно}
        - и ⚙
        - {source: copies, cluster: eu, labels: {region: eu}, freshness: current, value: 4, shown: видно}
        - и ⚙
        - {source: copies, cluster: old, labels: {}, freshness: stale, value: 5, shown: видно}
      hidden: скрыто
      text: и ⚙
      now: 2031-02-03T04:05:06Z
      missing: [[нет], [], [], [], []]
      settings: 2
---
version: 1
name: a config that check declines is computed whole
aggregation: pieces
config: {do: log, text: журнал}
parent:
  apiVersion: test.example/v1
  kind: Batch
  metadata: {name: p}
  spec: {children: [a]}
  status: {result: kept}
objects: [{apiVersion: test.example/v1, kind: Child, metadata: {name: a}, spec: {value: 1}}]
expect:
  status: {result: kept}
  wakeUp: null
