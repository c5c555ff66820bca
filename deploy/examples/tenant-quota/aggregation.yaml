# A Tenant sums the ResourceQuota usage of the namespaces that its selector picks.
#
#   tributary eval -f deploy/examples/tenant-quota
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: tenant-quota
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Tenant}
  sources:
    - name: namespaces
      apiVersion: v1
      kind: Namespace
      match: {by: Selector, parent: /spec/namespaceSelector}
    - name: quotas
      apiVersion: v1
      kind: ResourceQuota
      match: {by: Field, child: /metadata/namespace, via: namespaces}
  plugin: {name: tenant-quota}
  status:
    fields: [used]
    conditions: [WithinBudget]
