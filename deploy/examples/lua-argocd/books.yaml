apiVersion: demo.tributary.dev/v1
kind: Store
metadata:
  name: books
---
apiVersion: demo.tributary.dev/v1
kind: Database
metadata:
  name: catalogue
  labels: {app.kubernetes.io/part-of: books}
status: {phase: Online}
---
apiVersion: demo.tributary.dev/v1
kind: Database
metadata:
  name: orders
  labels: {app.kubernetes.io/part-of: books}
status: {phase: Restoring, lagSeconds: 340}
