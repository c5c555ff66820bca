# Two Tenants, three namespaces, and a quota in each namespace.
# The statuses are for `tributary eval`; a real cluster ignores them and writes its own.
apiVersion: demo.tributary.dev/v1
kind: Tenant
metadata:
  name: retail
  generation: 1
spec:
  namespaceSelector:
    matchLabels: {demo.tributary.dev/tenant: retail}
  budget: {cpu: "2", memory: 4Gi}
---
apiVersion: demo.tributary.dev/v1
kind: Tenant
metadata:
  name: research
  generation: 1
spec:
  namespaceSelector:
    matchLabels: {demo.tributary.dev/tenant: research}
  budget: {cpu: "2", memory: 4Gi}
---
apiVersion: v1
kind: Namespace
metadata:
  name: demo-web
  labels: {demo.tributary.dev/tenant: retail}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: compute
  namespace: demo-web
spec:
  hard: {cpu: "4", memory: 8Gi, configmaps: 2k}
status:
  used: {cpu: 500m, memory: 1.5Gi, configmaps: "1e3"}
---
apiVersion: v1
kind: Namespace
metadata:
  name: demo-orders
  labels: {demo.tributary.dev/tenant: retail}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: compute
  namespace: demo-orders
spec:
  hard: {cpu: "4", memory: 8Gi, configmaps: 2k}
status:
  used: {cpu: "1.25", memory: 512Mi, configmaps: "24"}
---
apiVersion: v1
kind: Namespace
metadata:
  name: demo-lab
  labels: {demo.tributary.dev/tenant: research}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: compute
  namespace: demo-lab
spec:
  hard: {cpu: "4", memory: 8Gi, configmaps: 2k}
status:
  used: {cpu: "1", memory: 1Gi, configmaps: "3"}
