# Two Deployments that ask for the condition.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frontend
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/pod-health: "true"}
spec:
  replicas: 1
  selector:
    matchLabels: {app: frontend}
  template:
    metadata:
      labels: {app: frontend}
    spec:
      containers:
        - {name: frontend, image: "nginx:1.28"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/pod-health: "true"}
spec:
  replicas: 1
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - {name: worker, image: "nginx:1.28"}
