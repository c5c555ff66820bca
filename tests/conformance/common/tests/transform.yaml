version: 1
name: an object is cut to its fields and rewritten
aggregation: transform
config: {do: echo, text: "настройка ⚙"}
transform:
  apiVersion: test.example/v1
  kind: Child
  metadata: {name: a, namespace: default}
  spec:
    hidden: not asked for
    value: &value ["Привет, 世界 🦀", "\"\\\n\0", -2.5e-9, {}, [], null, true]
expect:
  object:
    apiVersion: test.example/v1
    kind: Child
    metadata: {name: a, namespace: default}
    spec: {value: *value}
    text: настройка ⚙
---
version: 1
name: an object is left out, and the log is there too
aggregation: transform
config: {do: log, text: журнал}
transform: {apiVersion: test.example/v1, kind: Child, metadata: {name: a}}
expect:
  object: null
  logs: [info журнал]
---
version: 1
name: check is told of the source
aggregation: transform
config: {do: reject, text: Child}
transform: {apiVersion: test.example/v1, kind: Child, metadata: {name: a}}
expect:
  error: "отказ: children is test.example/v1 Child"
---
version: 1
name: an error keeps its text
aggregation: transform
config: {do: fail, text: "ошибка 🦀"}
transform: {apiVersion: test.example/v1, kind: Child, metadata: {name: a}}
expect:
  error: ошибка 🦀
---
version: 1
name: a crash keeps its text
aggregation: transform
config: {do: crash, text: "авария 🦀"}
transform: {apiVersion: test.example/v1, kind: Child, metadata: {name: a}}
expect:
  error: авария 🦀
