# Each WebApp gets a ConfigMap, a Deployment and a Service, and is Ready once they are healthy:
#
#   tributary eval -f deploy/examples/webapp
#   kubectl wait --for condition=Ready webapp/hello
apiVersion: tributary.dev/v1alpha1
kind: Controller
metadata:
  name: webapp
spec:
  parent: {apiVersion: example.com/v1, kind: WebApp}
  children:
    - {name: configs, apiVersion: v1, kind: ConfigMap}
    - {name: deployments, apiVersion: apps/v1, kind: Deployment}
    - {name: services, apiVersion: v1, kind: Service}
  plugin:
    builtin: template
    config:
      children:
        - object:
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: "${parent.metadata.name}"}
            data: {index.html: "${parent.spec.greeting}"}
        - object:
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: "${parent.metadata.name}"}
            spec:
              replicas: ${parent.spec.replicas}
              selector:
                matchLabels: {app: "${parent.metadata.name}"}
              template:
                metadata:
                  labels: {app: "${parent.metadata.name}"}
                spec:
                  containers:
                    - name: web
                      image: ${parent.spec.image}
                      volumeMounts: [{name: pages, mountPath: /usr/share/nginx/html}]
                  volumes:
                    - {name: pages, configMap: {name: "${parent.metadata.name}"}}
        - object:
            apiVersion: v1
            kind: Service
            metadata: {name: "${parent.metadata.name}"}
            spec:
              selector: {app: "${parent.metadata.name}"}
              ports: [{port: 80}]
  status:
    fields: [health, healthy, total]
    conditions: [Ready]
