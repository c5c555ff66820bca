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
# There is no CPU limit, since throttling would delay statuses and the Lease's renewal.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

# Each key is a Deployment of its own, for the Aggregations labelled tributary.dev/shard=KEY. It can
# override `replicas`, `resources` and `maxCacheMemory`, as in {pods: {replicas: 3}}.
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
# The memory for cached objects, as in 512Mi. Default: a share of the container's memory limit.
maxCacheMemory: ""
# The most that an Aggregation's `plugin.limits` may ask for, as in 30s, 512Mi and 4Mi. An empty one
# leaves the operator's default.
pluginLimits:
  timeout: ""
  memory: ""
  output: ""
# Lets whoever writes a MemberCluster's Secret run programs as the operator.
allowKubeconfigExec: false
# Refuses every Plugin that does not set source.verify.
requireSignedPlugins: false

rollups:
  # Lets the operator list and watch every kind in every namespace, Secrets too, and review what
  # ServiceAccounts may list. Without it, each Rollup only says that these rights are missing.
  enabled: false
  # How soon a right that is granted or revoked takes effect on Rollups. The operator's default is 1m.
  accessReviewInterval: ""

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
networkPolicy:
  enabled: false
  # The peers that may reach the metrics' port. With none, nothing may.
  ingressFrom:
    - namespaceSelector: {}
  # Egress rules. With none, egress is not restricted. They must allow DNS and the API server, and
  # any registry, member cluster and Prometheus that you use.
  egress: []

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
  # With an fsGroup, this keeps the kubelet from opening the compile cache to that group at each start.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
# For every object of the release, and for the Pods. They are never a part of a selector.
commonLabels: {}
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
# Further objects of the release. They are not templates, so any {{ }} in them stays as it is.
extraObjects: []
