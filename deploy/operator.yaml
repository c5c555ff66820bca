# Made from deploy/chart by `cargo xtask generate`. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tributary
  namespace: "tributary-system"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
spec:
  # Neither a single replica nor a broken one holds up a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: tributary
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tributary
  namespace: "tributary-system"
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [tributary.dev]
    resources: [aggregations, controllers, healthrules, memberclusters, plugins, rollups]
    verbs: [list, watch]
  - apiGroups: [tributary.dev]
    resources:
      [aggregations/status, controllers/status, memberclusters/status, plugins/status, rollups/status]
    verbs: [patch]
  # A Rollup is read live after a write that lost a race or got no answer.
  - apiGroups: [tributary.dev]
    resources: [rollups]
    verbs: [get]
  # For the finalizer that status.onDelete and a Controller's finalize need.
  - apiGroups: [tributary.dev]
    resources: [aggregations, controllers]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
# Access to parents, sources and children. Kubernetes fills in the rules, and naming them here, even
# as an empty list, would take them away at each upgrade.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-aggregated
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {tributary.dev/aggregate-to-operator: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-rollups-edit
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tributary.dev]
    resources: [rollups]
    verbs: [create, update, patch, delete, deletecollection, get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-rollups-view
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tributary.dev]
    resources: [rollups]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tributary
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tributary}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: "tributary-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tributary-aggregated
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tributary-aggregated}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: "tributary-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tributary
  namespace: "tributary-system"
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tributary
  namespace: "tributary-system"
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tributary}
subjects:
  - {kind: ServiceAccount, name: tributary, namespace: "tributary-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: tributary
  namespace: "tributary-system"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: tributary
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tributary
  namespace: "tributary-system"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: tributary
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  # An old Pod goes only when a new one has warm caches.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: tributary
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: tributary
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: tributary
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: tributary
          image: "registry.example/tributary:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:8080
            - --leader-elect
            - --lease-duration=15s
            - --log-format=json
            - --max-write-rate=500
            - --max-in-flight=32
          env:
            - {name: RUST_LOG, value: "info"}
            - {name: TRIBUTARY_CACHE_DIR, value: /var/cache/tributary}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/tributary}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: "4Gi"}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: operator
              app.kubernetes.io/name: tributary
---
# Whoever may view or edit a namespace may do the same with its Rollups. Only the operator may write
# their statuses.
