# Both adapters run each case, for a Controller whose children are Pods and Deployments.
#
# The hooks return `response`, or `later` once the parent's status has changed. With `rules` there is
# a customize hook, whose reads are answered from `cache`. Each key of `expect` must be equal, except
# `error`, which is a part of the message.
- name: the request has every kind, and nothing that only Tributary adds
  parent: &parent
    apiVersion: a.example/v1
    kind: App
    metadata: {name: p, namespace: shop, uid: u-1, generation: 3}
  pods:
    - apiVersion: v1
      kind: Pod
      metadata: {name: a, namespace: shop, annotations: {tributary.dev/applied: hash}}
      tributary.dev/health: {status: Healthy}
  sources:
    - &zone {apiVersion: v1, kind: Node, metadata: {name: zone}}
    - &far {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: far}}
  config: {controller: &named {metadata: {name: old}}, related: {secrets: Secret.v1}}
  response: {children: []}
  expect:
    hook: sync
    request:
      controller: *named
      parent: *parent
      children:
        Pod.v1: {a: &pod {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}}}
        Deployment.apps/v1: {}
      related: {Secret.v1: {}, Node.v1: {zone: *zone}, ConfigMap.v1: {far/c: *far}}
      finalizing: false
    children: []
    status: {observedGeneration: 3}
    delay: null
- name: a cluster-scoped parent's children have their namespace in their name
  parent: &global {apiVersion: a.example/v1, kind: App, metadata: {name: p}}
  pods: [*pod]
  response: {children: []}
  expect:
    observed: &qualified {Pod.v1: {shop/a: *pod}, Deployment.apps/v1: {}}
- name: so do all children in v2
  parent: *parent
  pods: [*pod]
  config: {controller: {spec: {hooks: {sync: {version: v2}}}}}
  response: {children: []}
  expect: {observed: *qualified}
- name: generateSelector adds a label, and the earlier resync counts
  parent: *parent
  config: {controller: {spec: {generateSelector: true, resyncPeriodSeconds: 30}}}
  response:
    children: [{metadata: {labels: {a: b}}}, {metadata: {labels: {controller-uid: own}}}]
    status: {ready: 1, observedGeneration: 9}
    resyncAfterSeconds: 2.5
    finalized: true
  expect:
    children:
      - {metadata: {labels: {a: b, controller-uid: u-1}}}
      - {metadata: {labels: {controller-uid: own}}}
    status: {ready: 1, observedGeneration: 3}
    delay: 2500
    finalized: false
- name: a resync of zero is none
  parent: *parent
  response: {children: [], resyncAfterSeconds: 0}
  expect: {delay: null}
- name: a hook that reacts to its own status is called again
  parent: *parent
  response: {children: [*pod], status: {done: true}}
  later: {children: [], status: {done: true}}
  expect: {children: [*pod], delay: 1000}
- name: so is one that waits for observedGeneration, and returns an empty status
  parent: *parent
  response: {children: [], status: {}}
  later: {children: [*pod], status: {}}
  expect: {delay: 1000}
- name: a hook that reads another controller's status, and returns none, is not called again
  parent: {apiVersion: v1, kind: Pod, metadata: {name: p, generation: 1}, status: {podIP: 10.0.0.1}}
  response: {children: [*pod]}
  later: {children: []}
  expect: {children: [*pod], delay: null}
- name: the finalize hook removes children in order
  parent: *parent
  finalizing: true
  response: {children: [*pod], finalized: false}
  expect: {hook: finalize, children: [*pod], held: [], finalized: false}
- name: a finalized response with no children deletes none
  parent: *parent
  finalizing: true
  response: {finalized: true}
  expect: {children: [], held: [Pod, Deployment], finalized: true}

- name: each rule of the customize hook becomes reads
  parent: *global
  config: {related: &related {configmaps: ConfigMap.v1, namespaces: Namespace.v1}}
  rules:
    - {apiVersion: v1, resource: configmaps, namespace: far, names: [c, d]}
    - apiVersion: v1
      resource: configmaps
      namespaceSelector: {}
      labelSelector:
        matchLabels: {a.io/b: c}
        matchExpressions:
          - {key: d, operator: In, values: [e, f]}
          - {key: g, operator: NotIn, values: [h]}
          - {key: i, operator: Exists}
          - {key: j, operator: DoesNotExist}
  cache: &cache
    configmaps: [*far]
    namespaces: [{apiVersion: v1, kind: Namespace, metadata: {name: one}}]
  response: {children: []}
  expect:
    reads:
      - [configmaps, far, c, null]
      - [configmaps, far, d, null]
      - [namespaces, null, null, null]
      - [configmaps, one, null, "a.io/b=c,d in (e,f),g notin (h),i,!j"]
    related: {ConfigMap.v1: {far/c: *far}, Namespace.v1: {}}
- name: in v1 a namespaced parent sees only its namespace
  parent: *parent
  config: {related: *related}
  rules: [{apiVersion: v1, resource: namespaces}]
  cache: *cache
  response: {children: []}
  expect: {reads: [[namespaces, shop, null, null]], related: {ConfigMap.v1: {}, Namespace.v1: {}}}
- name: in v1 another namespace is an error
  parent: *parent
  config: {related: *related}
  rules: [{apiVersion: v1, resource: configmaps, namespace: far}]
  expect: {error: "configmaps outside shop, which needs v2"}
- name: a resource with no source is an error
  parent: *parent
  rules: [{apiVersion: v1, resource: secrets}]
  expect: {error: need the source secrets}
- name: a parent's text cannot extend a selector
  parent: *parent
  config: {related: *related}
  rules: [{apiVersion: v1, resource: configmaps, labelSelector: {matchLabels: {a: "b,c"}}}]
  expect: {error: "which is not a label's key or value"}

- {name: no response, parent: *parent, expect: {error: the sync hook must return}}
- {name: no children, parent: *parent, response: {status: {}}, expect: &none {error: returned no children}}
- {name: null children, parent: *parent, response: {children: null, finalized: true}, expect: *none}
- {name: not yet finalized, parent: *parent, finalizing: true, response: {finalized: false}, expect: *none}
- {name: children by name, parent: *parent, response: {children: {}}, expect: {error: must be a list}}
- {name: a null child, parent: *parent, response: {children: [null]}, expect: {error: "children[0]"}}
- name: a child that is text is not quoted
  parent: *parent
  response: {children: ["stringData: {password: hunter2}"]}
  expect: {error: "children[0]", quotesPassword: false}
- {name: a misspelt config, parent: *parent, config: {relatd: {}}, expect: {error: config.relatd}}
- name: a source of another kind
  parent: *parent
  config: {related: {secrets: ConfigMap.v1}}
  expect: {error: config.related.secrets must be Secret.v1}
