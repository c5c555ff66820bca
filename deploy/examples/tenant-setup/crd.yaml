# The parent kind.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teams.example.com
spec:
  group: example.com
  scope: Cluster
  names: {kind: Team, singular: team, plural: teams}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Health, type: string, jsonPath: .status.health}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [group]
              properties:
                group: {type: string, description: The group of users who may edit the namespace.}
                quota:
                  description: The most that the namespace may use, by resource.
                  type: object
                  default: {pods: 20}
                  additionalProperties: {x-kubernetes-int-or-string: true}
            status:
              type: object
              properties:
                health: {type: string, description: The worst health among the children.}
                healthy: {type: integer, description: How many children are healthy.}
                total: {type: integer, description: How many children there should be.}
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
