apiVersion: v1
kind: Namespace
metadata:
  name: tributary-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
