# Database has no status subresource, so that kubectl applies the statuses in books.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stores.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Namespaced
  names: {kind: Store, singular: store, plural: stores}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.demo.tributary.dev
spec:
  group: demo.tributary.dev
  scope: Namespaced
  names: {kind: Database, singular: database, plural: databases}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
