# What a cluster makes of the Deployment, for `tributary eval`. Do not apply it.
apiVersion: v1
kind: Pod
metadata:
  name: docs-a
  namespace: default
  labels: {app: docs}
spec:
  containers: [{name: docs, image: "nginx:1.28"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: docs-b
  namespace: default
  labels: {app: docs}
spec:
  containers: [{name: docs, image: "nginx:1.28"}]
status:
  phase: Pending
