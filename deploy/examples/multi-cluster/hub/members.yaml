apiVersion: tributary.dev/v1alpha1
kind: MemberCluster
metadata:
  name: eu-1
  labels: {env: production, region: eu}
spec:
  kubeconfigSecret: {name: eu-1-kubeconfig}
---
apiVersion: tributary.dev/v1alpha1
kind: MemberCluster
metadata:
  name: us-1
  labels: {env: production, region: us}
spec:
  kubeconfigSecret: {name: us-1-kubeconfig}
