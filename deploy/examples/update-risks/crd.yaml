# The parent kind. Its status has the shape of that of OpenShift's ClusterVersion, and its spec holds
# what OpenShift gets from an update service. Whoever can edit one can have PromQL run.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: platformversions.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Cluster
  names: {kind: PlatformVersion, singular: platformversion, plural: platformversions}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Newest, type: string, jsonPath: '.status.availableUpdates[0].version'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                updates:
                  description: Releases with no known risk.
                  type: array
                  items: &release
                    type: object
                    required: [version, image]
                    properties:
                      version: {type: string}
                      image: {type: string}
                      url: {type: string}
                conditionalUpdates:
                  description: Releases that are safe only where none of their risks applies.
                  type: array
                  items:
                    type: object
                    required: [release, risks]
                    properties:
                      release: *release
                      risks:
                        type: array
                        items:
                          type: object
                          required: [name, matchingRules]
                          properties:
                            name: {type: string}
                            message: {type: string}
                            url: {type: string}
                            matchingRules: &rules
                              type: array
                              items:
                                type: object
                                required: [type]
                                properties:
                                  type: {type: string}
                                  promql:
                                    type: object
                                    properties:
                                      promql: {type: string}
            status:
              type: object
              properties:
                availableUpdates:
                  description: The plain updates and the recommended ones, newest first.
                  type: array
                  items: *release
                conditionalUpdates:
                  description: Each conditional update, with its Recommended condition.
                  type: array
                  items:
                    type: object
                    properties:
                      release: *release
                      conditions: &conditions
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [type]
                        items:
                          type: object
                          required: [type, status, reason, message, lastTransitionTime]
                          properties:
                            type: {type: string}
                            status: {type: string, enum: ["True", "False", Unknown]}
                            reason:
                              type: string
                              maxLength: 1024
                              pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                            message: {type: string, maxLength: 32768}
                            lastTransitionTime: {type: string, format: date-time}
                      risks:
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string}
                            message: {type: string}
                            url: {type: string}
                            matchingRules: *rules
                            conditions: *conditions
