version: 1
name: each member gets a ConfigMap, and that of a former member is deleted
parent:
  apiVersion: demo.tributary.dev/v1
  kind: Pool
  metadata: {name: web}
  spec: {members: [ada, bob]}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: web-eve
      ownerReferences: [{apiVersion: demo.tributary.dev/v1, kind: Pool, name: web, controller: true}]
expect:
  children:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: web-ada}, data: {greeting: "Hello, ada"}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: web-bob}, data: {greeting: "Hello, bob"}}
  deleted: [ConfigMap/web-eve]
  statusIncludes: {healthy: 0, total: 2}
---
version: 1
name: a Pool with no list of members is an error, so that nothing is deleted
parent: {apiVersion: demo.tributary.dev/v1, kind: Pool, metadata: {name: web}, spec: {}}
expect:
  error: members
