# One Site and its Deployment.
# The statuses are for `tributary eval`; a real cluster ignores them and writes its own.
apiVersion: demo.tributary.dev/v1
kind: Site
metadata:
  name: blog
  namespace: default
  generation: 1
spec:
  description: A blog that is served over TLS where it can be
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blog
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/site: blog}
spec:
  replicas: 1
  selector:
    matchLabels: {app: blog}
  template:
    metadata:
      labels: {app: blog}
    spec:
      containers:
        - {name: blog, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
