# The copy in eu-1, with all of its workers. The status is for eval; a cluster computes its own.
apiVersion: demo.tributary.dev/v1
kind: Consumer
metadata:
  name: invoices
spec: {workers: 4}
status: {workers: 4, memory: 1Gi, lastOffset: 88120}
