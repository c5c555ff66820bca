# One Application and the three Deployments that it lists.
# The statuses are for `tributary eval`; a real cluster ignores them and writes its own.
apiVersion: demo.tributary.dev/v1
kind: Application
metadata:
  name: billing
  namespace: default
  generation: 1
spec:
  components: [invoices, ledger, payments]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: invoices
  namespace: default
  generation: 1
spec:
  replicas: 1
  selector:
    matchLabels: {app: invoices}
  template:
    metadata:
      labels: {app: invoices}
    spec:
      containers:
        - {name: invoices, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: default
  generation: 1
spec:
  replicas: 1
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      containers:
        - {name: ledger, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
  namespace: default
  generation: 1
spec:
  replicas: 1
  selector:
    matchLabels: {app: payments}
  template:
    metadata:
      labels: {app: payments}
    spec:
      containers:
        - {name: payments, image: "nginx:1.28"}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
