# One App and its three Deployments, of which `checkout` is still rolling out. The statuses are for
# `tributary eval` and the demo; a real cluster ignores them and writes its own.
apiVersion: demo.tributary.dev/v1
kind: App
metadata:
  name: shop
  namespace: default
  generation: 1
spec:
  description: A small web shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: default
  generation: 1
  labels: {app.kubernetes.io/part-of: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      containers:
        - {name: storefront, image: "nginx:1.28"}
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 3
  readyReplicas: 3
  availableReplicas: 3
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: default
  generation: 1
  labels: {app.kubernetes.io/part-of: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - {name: checkout, image: "nginx:1.28"}
status:
  observedGeneration: 1
  replicas: 2
  updatedReplicas: 2
  readyReplicas: 1
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: default
  generation: 1
  labels: {app.kubernetes.io/part-of: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - {name: search, image: "nginx:1.28"}
status:
  observedGeneration: 1
  replicas: 1
  updatedReplicas: 1
  readyReplicas: 1
  availableReplicas: 1
