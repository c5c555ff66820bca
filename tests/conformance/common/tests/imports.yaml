version: 1
name: the log takes every level, and no status leaves the parent alone
aggregation: aggregate
config: {do: log, text: журнал}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}, status: {result: kept}}
expect:
  status: {result: kept}
  wakeUp: null
  logs: [debug журнал, info журнал, warn журнал, error журнал]
---
version: 1
name: a read with no filter gives the whole objects that check asked for
aggregation: aggregate
config: {do: read, text: settings}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
objects:
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a, labels: {tier: web}}, spec: {a: 1}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: b, labels: {tier: db}}, spec: {b: 2}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: c, labels: {tier: db}}, spec: {c: 3}}
expect:
  status:
    result:
      - source: settings
        cluster: local
        labels: {}
        freshness: current
        missing: []
        specs: [{a: 1}, {b: 2}, {c: 3}]
---
version: 1
name: a read is narrowed by labels
aggregation: aggregate
config: {do: read, text: settings, filter: {labels: tier=db}}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
objects:
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a, labels: {tier: web}}, spec: {a: 1}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: b, labels: {tier: db}}, spec: {b: 2}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: c, labels: {tier: db}}, spec: {c: 3}}
expect:
  status:
    result:
      - source: settings
        cluster: local
        labels: {}
        freshness: current
        missing: []
        specs: [{b: 2}, {c: 3}]
---
version: 1
name: a read takes every part of a filter
aggregation: aggregate
config:
  do: read
  text: settings
  filter: {cluster: local, namespace: default, name: c, labels: tier=db}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p, namespace: default}}
objects:
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: a, namespace: default, labels: {tier: web}}, spec: {a: 1}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: b, namespace: default, labels: {tier: db}}, spec: {b: 2}}
  - {apiVersion: test.example/v1, kind: Setting, metadata: {name: c, namespace: default, labels: {tier: db}}, spec: {c: 3}}
expect:
  status:
    result:
      - source: settings
        cluster: local
        labels: {}
        freshness: current
        missing: []
        specs: [{c: 3}]
---
version: 1
name: a refused read has the host's text
aggregation: aggregate
config: {do: read, text: секреты}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
expect:
  error: секреты
---
version: 1
name: a query with no answer is pending
aggregation: aggregate
config: {do: query, text: 'up{job="магазин"}'}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
expect:
  status: {result: pending}
---
version: 1
name: an answered query gives its data
aggregation: aggregate
config: {do: query, text: 'up{job="магазин"}'}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
answers:
  - endpoint: main
    expression: up{job="магазин"}
    data: &data {resultType: vector, result: [{metric: {zone: север}, value: [1767225600, "3"]}]}
expect:
  status: {result: *data}
---
version: 1
name: a failed query gives its cause
aggregation: aggregate
config: {do: query, text: 'up{job="магазин"}'}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}}
answers: [{endpoint: main, expression: 'up{job="магазин"}', error: нет ответа}]
expect:
  error: нет ответа
