# A parent with no controller of its own. Delete this file once manifest.yaml names your own kind.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Namespaced
  names: {kind: Pool, singular: pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
