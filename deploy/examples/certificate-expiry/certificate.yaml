# It needs cert-manager or ../cert-manager-stand-in.yaml.
# The status is for `tributary eval`; a real cluster ignores it and writes its own.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: api-tls
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/check-expiry: "true"}
spec:
  secretName: api-tls
  dnsNames: [api.example.com]
  issuerRef: {name: example}
status:
  notAfter: "2030-03-15T00:00:00Z"
  conditions:
    - {type: Ready, status: "True", reason: Ready}
