# The parent kind. It has no controller other than Tributary.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: indexedjobs.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Namespaced
  names: {kind: IndexedJob, singular: indexedjob, plural: indexedjobs}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Active, type: integer, jsonPath: .status.active}
        - {name: Succeeded, type: integer, jsonPath: .status.succeeded}
        - {name: Failed, type: integer, jsonPath: .status.failed}
        - {name: Completions, type: integer, jsonPath: .spec.completions}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [completions, template]
              properties:
                completions:
                  description: The number of indexes. Each is run once, and a failed one is not retried.
                  type: integer
                  minimum: 0
                  maximum: 10000
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: completions cannot be changed}
                parallelism:
                  description: The most Pods that run at once. Lowering it stops no Pod.
                  type: integer
                  minimum: 0
                  default: 1
                template:
                  description: A Pod template. Each container gets the variable JOB_COMPLETION_INDEX.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                active: {type: integer}
                succeeded: {type: integer}
                failed: {type: integer}
                succeededIndexes: {type: string, description: "Ranges of indexes, such as 0-2,5."}
                failedIndexes: {type: string, description: "Ranges of indexes, such as 0-2,5."}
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
