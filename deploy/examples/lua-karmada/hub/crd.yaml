# The members need this kind too.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: consumers.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Namespaced
  names: {kind: Consumer, singular: consumer, plural: consumers}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
