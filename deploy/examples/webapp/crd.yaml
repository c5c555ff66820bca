# The parent kind.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webapps.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: WebApp, singular: webapp, plural: webapps}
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
              required: [image]
              properties:
                image: {type: string, description: A web server that listens on port 80.}
                replicas: {type: integer, minimum: 0, default: 1}
                greeting: {type: string, default: Hello, description: The text of the front page.}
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
