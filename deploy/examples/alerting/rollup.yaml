# A Rollup always has metrics and Events.
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata:
  name: shop
  namespace: default
spec:
  selector:
    matchLabels: {app.kubernetes.io/part-of: shop}
