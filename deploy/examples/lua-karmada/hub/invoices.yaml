apiVersion: demo.tributary.dev/v1
kind: Consumer
metadata:
  name: invoices
spec:
  clusters: [eu-1, us-1]
