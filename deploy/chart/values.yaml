image:
  # A placeholder. Set it to where you pushed the image; a released chart has it filled in.
  repository: registry.example/tributary
  # Default: the chart's appVersion.
  tag: ""
  # As in sha256:...; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the others stand by with warm caches.
replicas: 2
# There is no CPU limit, since a throttled plugin runs into its deadline.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

# Each key is a Deployment of its own, for the Aggregations labelled tributary.dev/shard=KEY. It can
# override `replicas` and `resources`, as in {pods: {resources: {limits: {memory: 4Gi}}}}.
shards: {}

log:
  # text or json
  format: json
  # RUST_LOG
  filter: info
# For the probes and the metrics.
port: 8080
leaseDuration: 15s
# Writes a second, and requests at once, for each Deployment.
maxWriteRate: 500
maxInFlight: 32
# Lets whoever writes a MemberCluster's Secret run programs as the operator.
allowKubeconfigExec: false

# Compiled and pulled plugins, which outlive a container but not its Pod. A Pod that passes the limit
# is evicted, and the pulled ones alone may take 1 GiB.
cache:
  sizeLimit: 4Gi
  # A volume source in place of the emptyDir. All Pods share it.
  volume: {}
# A volume source for Plugins' files, as in {persistentVolumeClaim: {claimName: plugins}}.
pluginVolume: {}

crds:
  # Upgraded with the chart, and kept when it is uninstalled.
  install: true
serviceAccount:
  annotations: {}
podDisruptionBudget:
  enabled: true

# These two need the Prometheus Operator's CRDs. Its selectors may ask for labels.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# The user's ID is left to the image, or to a platform that assigns one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: each Deployment's Pods on different nodes, where that is possible.
topologySpreadConstraints: []

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
