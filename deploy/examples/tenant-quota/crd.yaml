# The parent kind. It has no controller of its own: Tributary writes its whole status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenants.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Cluster
  names: {kind: Tenant, singular: tenant, plural: tenants}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: CPU, type: string, jsonPath: .status.used.cpu}
        - {name: Memory, type: string, jsonPath: .status.used.memory}
        - {name: Budget, type: string, jsonPath: '.status.conditions[?(@.type=="WithinBudget")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                namespaceSelector:
                  description: A label selector over namespaces.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                budget:
                  description: The most that those namespaces should use together, by resource.
                  type: object
                  additionalProperties: {x-kubernetes-int-or-string: true}
            status:
              type: object
              properties:
                used:
                  description: What they use together, by resource.
                  type: object
                  additionalProperties: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
