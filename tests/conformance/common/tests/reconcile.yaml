# Unless it fails, the reconciler wants the children in the config's `want`, holds those in `hold`,
# and says `finalized` if the config does. `do` chooses its status, and `do: want` gives none.
version: 1
name: the whole input of a reconciler arrives, and its whole output leaves
controller: reconcile
config:
  do: echo
  text: настройка ⚙
  want:
    - reason: причина 🦀
      object: &first
        apiVersion: test.example/v1
        kind: Child
        metadata: {name: new}
        spec:
          value: &value ["Привет, 世界 🦀", "\"\\\n\0<", 9007199254740991, 0.1, {}, [], null, true]
    - object: &second {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {}}
  hold:
    - {apiVersion: test.example/v1, kind: Child, name: held, reason: ожидание ⚙}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
now: 2031-02-03T04:05:06Z
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata:
      name: held
      ownerReferences: &owners [{apiVersion: test.example/v1, kind: Site, name: p, controller: true}]
    spec: {value: *value, hidden: not asked for}
  - apiVersion: test.example/v1
    kind: Child
    metadata: {name: old, ownerReferences: *owners}
    spec: {value: 2}
  - {apiVersion: test.example/v1, kind: Child, metadata: {name: foreign}, spec: {value: 3}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a}, spec: {ключ: 4}}
expect:
  children: [*first, *second]
  held: [Child/held]
  deleted: [Child/old]
  wakeUp: 90s
  status:
    result:
      parent: p
      text: настройка ⚙
      now: 2031-02-03T04:05:06Z
      finalizing: false
      children:
        - source: children
          cluster: local
          labels: {apiVersion: test.example/v1, kind: Child}
          freshness: current
          missing: []
          specs: [{value: *value}, {value: 2}]
        - source: services
          cluster: local
          labels: {apiVersion: v1, kind: Service}
          freshness: current
          missing: []
          specs: []
      sources:
        - {source: settings, cluster: local, labels: {}, freshness: current, missing: [], specs: [{ключ: 4}]}
---
version: 1
name: a held kind keeps all its children, and an empty list deletes the others
controller: reconcile
config:
  do: want
  hold: [{apiVersion: test.example/v1, kind: Child, reason: имя неизвестно}]
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata:
      name: a
      ownerReferences: &owners [{apiVersion: test.example/v1, kind: Site, name: p, controller: true}]
  - {apiVersion: v1, kind: Service, metadata: {name: b, ownerReferences: *owners}}
expect:
  children: []
  held: [Child/*]
  deleted: [Service/b]
  wakeUp: null
  statusIncludes: {result: null}
---
version: 1
name: a held child of a cluster-scoped parent names its namespace
controller: cluster-scoped
config:
  do: want
  hold: [{apiVersion: v1, kind: Service, namespace: one, name: a, reason: ожидание}]
parent: {apiVersion: v1, kind: Namespace, metadata: {name: p}}
objects:
  - apiVersion: v1
    kind: Service
    metadata:
      name: a
      namespace: one
      ownerReferences: &owners [{apiVersion: v1, kind: Namespace, name: p, controller: true}]
  - {apiVersion: v1, kind: Service, metadata: {name: a, namespace: two, ownerReferences: *owners}}
expect:
  children: []
  held: [Service/a]
  deleted: [Service/a]
  statusIncludes: {result: null}
---
version: 1
name: a deleted parent is finalizing, and waits
controller: reconcile
config: {do: echo, text: ""}
parent:
  apiVersion: test.example/v1
  kind: Site
  metadata: {name: p, deletionTimestamp: 2026-01-01T00:00:00Z}
expect:
  children: []
  finalized: false
  statusIncludes: {result: {finalizing: true}}
---
version: 1
name: a deleted parent is finalized
controller: reconcile
config: {do: want, finalized: true}
parent:
  apiVersion: test.example/v1
  kind: Site
  metadata: {name: p, deletionTimestamp: 2026-01-01T00:00:00Z}
expect:
  children: []
  finalized: true
  statusIncludes: {result: null}
---
version: 1
name: the children of one entry are read by its name
controller: reconcile
config: {do: entry, text: services}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata:
      name: a
      ownerReferences: &owners [{apiVersion: test.example/v1, kind: Site, name: p, controller: true}]
  - {apiVersion: v1, kind: Service, metadata: {name: b, ownerReferences: *owners}}
expect:
  deleted: [Child/a, Service/b]
  status: {result: 1}
---
version: 1
name: a misspelt entry is an error
controller: reconcile
config: {do: entry, text: service}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
expect:
  error: the Controller's children have no entry called "service"
---
version: 1
name: a source is read by its name
controller: reconcile
config: {do: source, text: settings}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
objects:
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a}}
expect:
  status: {result: 1}
---
version: 1
name: a source that selects no cluster is empty
controller: reconcile
config: {do: source, text: copies}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
expect:
  status: {result: 0}
---
version: 1
name: a misspelt source is an error
controller: reconcile
config: {do: source, text: setting}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
expect:
  error: 'cannot read source "setting": the spec declares no source'
---
version: 1
name: a reconciler reads the cache
controller: reconcile
config: {do: read, text: settings, filter: {name: b}}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
objects:
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a}, spec: {a: 1}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: b}, spec: {b: 2}}
expect:
  children: []
  status:
    result:
      - {source: settings, cluster: local, labels: {}, freshness: current, missing: [], specs: [{b: 2}]}
---
version: 1
name: a reconciler's check is told of each kind of child
controller: reconcile
config: {do: reject, text: Service}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
expect:
  error: "отказ: services is v1 Service"
---
version: 1
name: a reconciler's error keeps its text
controller: reconcile
config: {do: fail, text: "ошибка 🦀"}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
expect:
  error: ошибка 🦀
---
version: 1
name: a reconciler's crash keeps its text
controller: reconcile
config: {do: crash, text: "авария 🦀"}
parent: {apiVersion: test.example/v1, kind: Site, metadata: {name: p}}
expect:
  error: авария 🦀
