apiVersion: v1
kind: Service
metadata:
  name: docs
  namespace: default
  labels: {demo.tributary.dev/serving: report}
spec:
  selector: {app: docs}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docs
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels: {app: docs}
  template:
    metadata:
      labels: {app: docs}
    spec:
      containers:
        - {name: docs, image: "nginx:1.28"}
