{{- $values := .Values }}
{{- range include "tributary.deployments" . | fromJsonArray }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tributary.metadata" (dict "root" $ "name" .name "labels" .selector) | nindent 2 }}
spec:
  replicas: {{ int .replicas }}
  # An old Pod goes only when a new one has warm caches.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- toYaml .selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge dict .selector (include "tributary.ownLabels" $ | fromYaml) ($values.podLabels | default dict) ($values.commonLabels | default dict) | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: tributary
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml $values.podSecurityContext | nindent 8 }}
      containers:
        - name: tributary
          image: {{ include "tributary.image" $ | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - serve
            - --listen=:{{ int $values.port }}
            - --leader-elect
            - --lease-duration={{ $values.leaseDuration }}
            {{- with ($values.rollups).accessReviewInterval }}
            - --access-review-interval={{ . }}
            {{- end }}
            - --log-format={{ $values.log.format }}
            - --max-write-rate={{ int $values.maxWriteRate }}
            - --max-in-flight={{ int $values.maxInFlight }}
            {{- with .maxCacheMemory }}
            - --max-cache-memory={{ . }}
            {{- end }}
            {{- range $name, $limit := $values.pluginLimits }}
            {{- if $limit }}
            - --max-plugin-{{ $name }}={{ $limit }}
            {{- end }}
            {{- end }}
            {{- with .shardSelector }}
            - --shard-selector={{ . }}
            {{- end }}
            {{- if $values.pluginVolume }}
            - --plugin-dir=/plugins
            {{- end }}
            {{- if $values.requireSignedPlugins }}
            - --require-signed-plugins
            {{- end }}
            {{- if $values.allowKubeconfigExec }}
            - --allow-kubeconfig-exec
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env:
            - {name: RUST_LOG, value: {{ toJson $values.log.filter }}}
            - {name: TRIBUTARY_CACHE_DIR, value: /var/cache/tributary}
            {{- with $values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ int $values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          {{- with .resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/tributary}
            {{- if $values.pluginVolume }}
            - {name: plugins, mountPath: /plugins, readOnly: true}
            {{- end }}
            {{- with $values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: cache
          {{- with $values.cache.volume }}
          {{- toYaml . | nindent 10 }}
          {{- else }}
          emptyDir: {sizeLimit: {{ toJson $values.cache.sizeLimit }}}
          {{- end }}
        {{- with $values.pluginVolume }}
        - name: plugins
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with $values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if not $values.topologySpreadConstraints }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- toYaml .selector | nindent 14 }}
      {{- end }}
      {{- range $key, $value := pick $values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
