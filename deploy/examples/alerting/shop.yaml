# An App whose Deployment has missed its deadline. The status is for `tributary eval`; a real cluster
# ignores it and writes its own.
apiVersion: demo.tributary.dev/v1
kind: App
metadata:
  name: shop
  namespace: default
  generation: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: default
  generation: 1
  labels: {app.kubernetes.io/part-of: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - {name: checkout, image: "nginx:no-such-tag"}
status:
  observedGeneration: 1
  replicas: 1
  updatedReplicas: 1
  conditions:
    - type: Progressing
      status: "False"
      reason: ProgressDeadlineExceeded
      message: ReplicaSet "checkout-6d4f9" has timed out progressing.
