# As much of Argo Workflows' kinds as the examples need, for a cluster that has no Argo.
# Do not apply it to one that has: it would replace the real definitions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflows.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Workflow, singular: workflow, plural: workflows}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      # Like the real one, it has no status subresource.
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Progress, type: string, jsonPath: .status.progress}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflowtaskresults.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: WorkflowTaskResult, singular: workflowtaskresult, plural: workflowtaskresults}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            progress: {type: string, description: The task's last report.}
