# The copy in us-1, a worker short. The status is for eval; a cluster computes its own.
apiVersion: demo.tributary.dev/v1
kind: Consumer
metadata:
  name: invoices
spec: {workers: 3}
status: {workers: 2, memory: 512Mi, lastOffset: 41977}
