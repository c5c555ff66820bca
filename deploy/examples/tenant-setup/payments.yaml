apiVersion: example.com/v1
kind: Team
metadata:
  name: payments
spec:
  group: payments-developers
  quota: {requests.cpu: "8", requests.memory: 16Gi, pods: "40"}
