# One Product, its two Features, and a Deployment for each. `indexer` is still rolling out.
# The statuses are for `tributary eval`; a real cluster ignores them and writes its own.
apiVersion: demo.tributary.dev/v1
kind: Product
metadata:
  name: mail
  namespace: default
  generation: 1
spec:
  description: A mail service
---
apiVersion: demo.tributary.dev/v1
kind: Feature
metadata:
  name: delivery
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/product: mail}
spec:
  description: Sends and receives
---
apiVersion: demo.tributary.dev/v1
kind: Feature
metadata:
  name: search
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/product: mail}
spec:
  description: Finds messages
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: smtp
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/feature: delivery}
spec:
  replicas: 1
  selector:
    matchLabels: {app: smtp}
  template:
    metadata:
      labels: {app: smtp}
    spec:
      containers:
        - {name: smtp, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/feature: search}
spec:
  replicas: 1
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      containers:
        - {name: indexer, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}
