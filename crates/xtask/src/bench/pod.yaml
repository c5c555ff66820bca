# The first Pod, with the status that a kubelet would give it. All others are copies.
apiVersion: v1
kind: Pod
metadata:
  name: pod-000000
  namespace: default
  labels:
    app: web-0000
    app.kubernetes.io/name: storefront
    app.kubernetes.io/version: 4.17.2
    pod-template-hash: 7c9d6f5b84
  annotations:
    checksum/config: 5d0c8e6b1f7a43c29be04d7f6a81c3e95b27d4f08a6c1e3b9d5f7a2c4e6b8d01
    prometheus.io/port: "9090"
    prometheus.io/scrape: "true"
spec:
  nodeName: node-0000
  securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
  containers:
    - name: web
      image: registry.example/shop/storefront:4.17.2
      args: [--config=/etc/storefront/config.yaml, --listen=:8080]
      ports:
        - {name: http, containerPort: 8080}
        - {name: metrics, containerPort: 9090}
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: CATALOG_URL, value: "http://catalog.shop.svc:8080"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: storefront, key: password}}}
      resources:
        requests: {cpu: 250m, memory: 256Mi}
        limits: {memory: 512Mi}
      readinessProbe: {httpGet: {path: /ready, port: http}}
      livenessProbe: {httpGet: {path: /live, port: http}}
      volumeMounts:
        - {name: config, mountPath: /etc/storefront, readOnly: true}
        - {name: scratch, mountPath: /tmp}
    - name: proxy
      image: registry.example/mesh/proxy:1.31.0
      resources:
        requests: {cpu: 50m, memory: 64Mi}
  volumes:
    - {name: config, configMap: {name: storefront}}
    - {name: scratch, emptyDir: {}}
status:
  phase: Running
  hostIP: 192.0.2.17
  hostIPs: [{ip: 192.0.2.17}]
  podIP: 198.51.100.42
  podIPs: [{ip: 198.51.100.42}]
  startTime: "2026-01-05T09:30:00Z"
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-01-05T09:30:02Z"}
    - {type: Initialized, status: "True", lastTransitionTime: "2026-01-05T09:30:00Z"}
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:30:11Z"}
    - {type: ContainersReady, status: "True", lastTransitionTime: "2026-01-05T09:30:11Z"}
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-05T09:30:00Z"}
  containerStatuses:
    - name: proxy
      image: registry.example/mesh/proxy:1.31.0
      imageID: registry.example/mesh/proxy@sha256:a41f09c7d2e85b36f1c04a9e7d2b58c3f6a09e1d4b7c2f85a3e6d09b1c4f7a28
      containerID: containerd://3b8e1d6f09a4c72e5d1b8f3a6c09e4d7b2f5a81c3e6d9b04f7a2c5e8d1b4f607
      ready: true
      started: true
      restartCount: 0
      state: {running: {startedAt: "2026-01-05T09:30:02Z"}}
    - name: web
      image: registry.example/shop/storefront:4.17.2
      imageID: registry.example/shop/storefront@sha256:7e2b5d8a1c4f09e3b6d9a2c5f8e1b4d7a0c3f6e9b2d5a8c1f4e7b0d3a6c9f215
      containerID: containerd://c9f2a5d8b1e4073c6f9b2e5a8d1c4f70e3a6d9c2b5f8e1a4d7c0b3f6e9a2d548
      ready: true
      started: true
      restartCount: 0
      state: {running: {startedAt: "2026-01-05T09:30:03Z"}}
