# A condition on a Certificate that turns False 14 days before it expires. It has no sources: the
# plugin asks to be called again when the answer is due to change.
#
#   tributary eval -f deploy/examples/certificate-expiry --now 2030-02-28T23:00:00Z
#   tributary eval -f deploy/examples/certificate-expiry --now 2030-03-01T00:00:00Z
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: certificate-expiry
spec:
  parent:
    apiVersion: cert-manager.io/v1
    kind: Certificate
    selector:
      matchLabels: {demo.tributary.dev/check-expiry: "true"}
  plugin:
    name: certificate-expiry
    config: {days: 14}
  status:
    conditions: [Fresh]
