# An Ingress with two backends, of which only one exists.
# The status is for `tributary eval`; a real cluster ignores it and writes its own.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wiki
  namespace: default
  generation: 1
  labels: {demo.tributary.dev/check-backends: "true"}
spec:
  rules:
    - host: wiki.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: wiki-pages, port: {number: 80}}
          - path: /search
            pathType: Prefix
            backend:
              service: {name: wiki-search, port: {number: 80}}
status:
  loadBalancer:
    ingress:
      - ip: 192.0.2.10
---
apiVersion: v1
kind: Service
metadata:
  name: wiki-pages
  namespace: default
spec:
  selector: {app: wiki-pages}
  ports:
    - port: 80
