# Each Team gets a namespace with a quota, the right to edit it, and a token that the operator generates:
#
#   tributary eval -f deploy/examples/tenant-setup
#   kubectl wait --for condition=Ready team/payments
#
# Deleting a Team deletes its namespace, with everything in it.
apiVersion: tributary.dev/v1alpha1
kind: Controller
metadata:
  name: tenant-setup
spec:
  parent: {apiVersion: example.com/v1, kind: Team}
  children:
    - {name: namespaces, apiVersion: v1, kind: Namespace}
    - {name: quotas, apiVersion: v1, kind: ResourceQuota}
    - {name: bindings, apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
    - {name: secrets, apiVersion: v1, kind: Secret}
  plugin:
    builtin: template
    config:
      variables:
        home: "'team-' + parent.metadata.name"
      children:
        - object:
            apiVersion: v1
            kind: Namespace
            metadata: {name: "${variables.home}"}
        # The other children wait until the namespace is the Team's own. So if somebody else has a
        # namespace of that name, the Team gets no rights in it.
        - when: variables.home in children.namespaces
          object:
            apiVersion: v1
            kind: ResourceQuota
            metadata: {name: team, namespace: "${variables.home}"}
            spec:
              hard: ${parent.spec.quota}
        - when: variables.home in children.namespaces
          object:
            apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata: {name: team, namespace: "${variables.home}"}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
            subjects:
              - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "${parent.spec.group}"}
        - when: variables.home in children.namespaces
          object:
            apiVersion: v1
            kind: Secret
            metadata:
              name: webhook
              namespace: ${variables.home}
              annotations: {tributary.dev/generate: token}
  status:
    fields: [health, healthy, total]
    conditions: [Ready]
