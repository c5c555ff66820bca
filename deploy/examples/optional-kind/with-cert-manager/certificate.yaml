# The Site's Certificate, which has not been issued yet. It needs cert-manager or
# ../../cert-manager-stand-in.yaml, so it is in a folder that `kubectl apply -f` does not enter.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: blog-tls
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/site: blog}
spec:
  secretName: blog-tls
  dnsNames: [blog.example.com]
  issuerRef: {name: example}
status:
  conditions:
    - type: Ready
      status: "False"
      reason: Pending
      message: waiting for the issuer
