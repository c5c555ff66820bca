apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aggregations.tributary.dev
spec:
  group: tributary.dev
  names:
    categories:
    - tributary
    kind: Aggregation
    plural: aggregations
    shortNames:
    - agg
    singular: aggregation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parent.kind
      name: Parent
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.parents
      name: Parents
      type: integer
    - jsonPath: .status.failingParents
      name: Failing
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Keeps part of each parent's status true to its children.
        properties:
          spec:
            description: What to watch, which plugin to call, and what to write.
            properties:
              parent:
                description: The objects whose status is written.
                properties:
                  apiVersion:
                    description: The parents' API version, such as `apps/v1`.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$
                    type: string
                  fields:
                    description: |-
                      What plugins see of a parent, beside its identity and owned fields. Default: what the
                      first plugin to read it asks for.
                    items:
                      description: A JSON Pointer, such as `/status/phase`. A `*` segment stands for every element or key.
                      maxLength: 1024
                      pattern: ^(/([^/~]|~[01])*)*$
                      type: string
                    maxItems: 1024
                    nullable: true
                    type: array
                  kind:
                    description: The parents' kind.
                    maxLength: 63
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  namespaces:
                    description: "The namespaces that hold parents. Default: all."
                    items:
                      description: The name of a namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  selector:
                    description: The labels that a parent must have.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Further requirements.
                        items:
                          description: One requirement on a label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to `values`.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                    type: object
                  transforms:
                    description: Plugins that rewrite a parent before it is cached, in order.
                    items:
                      description: A plugin and its configuration.
                      properties:
                        builtin:
                          description: The name of a built-in plugin.
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        config:
                          description: Passed to the plugin as it is.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        limits:
                          description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                          nullable: true
                          properties:
                            memory:
                              description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                              maxLength: 16
                              nullable: true
                              pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                              type: string
                            output:
                              description: "The result's size. Default: `1Mi`; at most `64Mi`."
                              maxLength: 16
                              nullable: true
                              pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                              type: string
                            timeout:
                              description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                              maxLength: 32
                              nullable: true
                              pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                              type: string
                          type: object
                        name:
                          description: The name of a Plugin resource.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of builtin and name
                        rule: has(self.builtin) != has(self.name)
                      - message: limits goes with builtin; a Plugin has its own limits
                        rule: has(self.builtin) || !has(self.limits)
                    maxItems: 16
                    type: array
                required:
                - apiVersion
                - kind
                type: object
              plugin:
                description: The aggregator, which computes a parent's status.
                properties:
                  builtin:
                    description: The name of a built-in plugin.
                    maxLength: 63
                    minLength: 1
                    nullable: true
                    type: string
                  config:
                    description: Passed to the plugin as it is.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                    nullable: true
                    properties:
                      memory:
                        description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                        maxLength: 16
                        nullable: true
                        pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                        type: string
                      output:
                        description: "The result's size. Default: `1Mi`; at most `64Mi`."
                        maxLength: 16
                        nullable: true
                        pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                        type: string
                      timeout:
                        description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                        maxLength: 32
                        nullable: true
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                    type: object
                  name:
                    description: The name of a Plugin resource.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of builtin and name
                  rule: has(self.builtin) != has(self.name)
                - message: limits goes with builtin; a Plugin has its own limits
                  rule: has(self.builtin) || !has(self.limits)
              prometheus:
                description: The endpoints that the aggregator may query.
                items:
                  description: A server with Prometheus's HTTP API.
                  properties:
                    minInterval:
                      description: "The least time between two queries. Default: `1s`."
                      maxLength: 32
                      nullable: true
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    name:
                      description: What plugins and the status call this endpoint.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                      type: string
                    partialResponse:
                      description: What becomes of an answer that lacks data, as when a remote store is down.
                      enum:
                      - Fail
                      - Accept
                      nullable: true
                      type: string
                    secret:
                      description: Credentials, a certificate authority, or both.
                      nullable: true
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    ttl:
                      description: "The age at which an answer is refreshed. Default: `1h`."
                      maxLength: 32
                      nullable: true
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    url:
                      description: The http or https URL that `/api/v1/query` is added to, without credentials.
                      maxLength: 2048
                      pattern: ^https?://[^/?#@\s]+(/[^?#\s]*)?$
                      type: string
                  required:
                  - name
                  - url
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              report:
                description: Metrics and Events about the owned conditions.
                nullable: true
                properties:
                  events:
                    description: Creates an Event on the parent whenever the status or the reason of one changes.
                    type: boolean
                  metrics:
                    description: Exposes them as the metric `tributary_parent_condition`.
                    type: boolean
                type: object
              sources:
                description: The objects that the status is computed from.
                items:
                  description: Children of one kind, of any kind, or of the kinds that a parent lists.
                  properties:
                    anyKind:
                      description: Children of every kind that can be listed and watched.
                      nullable: true
                      properties:
                        exclude:
                          description: Kinds to leave out.
                          items:
                            description: A kind in any API group, such as `Widget`, or in one, such as `Widget.example.com`.
                            maxLength: 317
                            pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$
                            type: string
                          maxItems: 256
                          type: array
                        include:
                          description: "The only kinds to cover. Default: all but Events and Endpoints."
                          items:
                            description: A kind in any API group, such as `Widget`, or in one, such as `Widget.example.com`.
                            maxLength: 317
                            pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$
                            type: string
                          maxItems: 256
                          type: array
                        includeControlled:
                          description: Keeps the matches that another match controls, such as a Deployment's ReplicaSets and Pods.
                          type: boolean
                      type: object
                    apiVersion:
                      description: The children's API version, such as `apps/v1`.
                      maxLength: 317
                      nullable: true
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$
                      type: string
                    clusters:
                      description: Reads the MemberClusters with these labels, instead of the local cluster. `{}` is all.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Further requirements.
                          items:
                            description: One requirement on a label.
                            properties:
                              key:
                                description: The label's key.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                    clustersFrom:
                      description: |-
                        Where a parent names the MemberClusters that it is placed on, as a list or a
                        comma-separated string. It narrows `clusters`, which is then `{}` by default.
                      maxLength: 1024
                      nullable: true
                      pattern: ^(/([^/~]|~[01])*)*$
                      type: string
                    crossNamespace:
                      description: Lets a namespaced parent see children in other namespaces.
                      type: boolean
                    fields:
                      description: |-
                        What plugins see of a child, beside its identity. Default: what the first plugin to read
                        it asks for.
                      items:
                        description: A JSON Pointer, such as `/status/phase`. A `*` segment stands for every element or key.
                        maxLength: 1024
                        pattern: ^(/([^/~]|~[01])*)*$
                        type: string
                      maxItems: 1024
                      nullable: true
                      type: array
                    inventory:
                      description: The children that each parent lists itself.
                      nullable: true
                      properties:
                        at:
                          description: |-
                            Where a parent holds the list, or for `Helm` the release's name. Default: where the format's
                            own project keeps it, and for `Helm` the parent's name.
                          maxLength: 1024
                          nullable: true
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        format:
                          description: The form of the list.
                          enum:
                          - Flux
                          - ArgoCD
                          - Crossplane
                          - References
                          - Helm
                          type: string
                      required:
                      - format
                      type: object
                      x-kubernetes-validations:
                      - message: "format: References needs at"
                        rule: has(self.at) || self.format != 'References'
                    kind:
                      description: The children's kind.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    match:
                      description: Which parent a child belongs to.
                      nullable: true
                      properties:
                        by:
                          description: The rule.
                          enum:
                          - Field
                          - Owner
                          - Label
                          - Name
                          - Selector
                          - All
                          - Lookup
                          type: string
                        child:
                          description: "For `Field`: where a child holds its keys."
                          maxLength: 1024
                          nullable: true
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        keys:
                          description: "For `Field`, in place of `child` and `parent`: several keys, all of which must agree."
                          items:
                            description: One part of a compound key.
                            properties:
                              child:
                                description: Where a child holds it.
                                maxLength: 1024
                                pattern: ^(/([^/~]|~[01])*)*$
                                type: string
                              parent:
                                description: Where a parent holds it.
                                maxLength: 1024
                                pattern: ^(/([^/~]|~[01])*)*$
                                type: string
                            required:
                            - child
                            - parent
                            type: object
                          maxItems: 8
                          minItems: 1
                          nullable: true
                          type: array
                        label:
                          description: "For `Label`: the label whose value is the parent's name."
                          maxLength: 317
                          minLength: 1
                          nullable: true
                          type: string
                        parent:
                          description: |-
                            Where a parent holds its keys (`Field`; default `/metadata/name`) or its selector
                            (`Selector`; default `/spec/selector`).
                          maxLength: 1024
                          nullable: true
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        via:
                          description: An earlier source whose matches stand in for the parent, to reach grandchildren.
                          maxLength: 63
                          nullable: true
                          type: string
                      required:
                      - by
                      type: object
                      x-kubernetes-validations:
                      - message: "label goes with by: Label, which needs it"
                        rule: has(self.label) == (self.by == 'Label')
                      - message: "child goes with by: Field, which needs it or keys"
                        rule: (has(self.child) || has(self.keys)) == (self.by == 'Field')
                      - message: keys takes the place of child and parent
                        rule: "!has(self.keys) || !(has(self.child) || has(self.parent))"
                      - message: "parent goes with by: Field or Selector"
                        rule: "!has(self.parent) || self.by in ['Field', 'Selector']"
                      - message: "via does not go with by: Lookup"
                        rule: "!has(self.via) || self.by != 'Lookup'"
                    name:
                      description: What plugins, `match.via` and the status call this source.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                      type: string
                    namespaces:
                      description: "The namespaces that hold children. Default: the parent's, or all with `crossNamespace`."
                      items:
                        description: The name of a namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 256
                      type: array
                    optional:
                      description: Goes on without this source while its kind is not installed.
                      type: boolean
                    required:
                      description: Tells the plugin which of the parent's keys match no child.
                      type: boolean
                    selector:
                      description: The labels that a child must have.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Further requirements.
                          items:
                            description: One requirement on a label.
                            properties:
                              key:
                                description: The label's key.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                    transforms:
                      description: Plugins that rewrite a child before it is cached, in order.
                      items:
                        description: A plugin and its configuration.
                        properties:
                          builtin:
                            description: The name of a built-in plugin.
                            maxLength: 63
                            minLength: 1
                            nullable: true
                            type: string
                          config:
                            description: Passed to the plugin as it is.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          limits:
                            description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                            nullable: true
                            properties:
                              memory:
                                description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                                maxLength: 16
                                nullable: true
                                pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                                type: string
                              output:
                                description: "The result's size. Default: `1Mi`; at most `64Mi`."
                                maxLength: 16
                                nullable: true
                                pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                                type: string
                              timeout:
                                description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                                maxLength: 32
                                nullable: true
                                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                                type: string
                            type: object
                          name:
                            description: The name of a Plugin resource.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of builtin and name
                          rule: has(self.builtin) != has(self.name)
                        - message: limits goes with builtin; a Plugin has its own limits
                          rule: has(self.builtin) || !has(self.limits)
                      maxItems: 16
                      type: array
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of apiVersion with kind, anyKind and inventory
                    rule: has(self.apiVersion) == has(self.kind) && [has(self.kind), has(self.anyKind), has(self.inventory)].exists_one(given, given)
                  - message: match is required, except with inventory, which takes none
                    rule: has(self.match) != has(self.inventory)
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: match.via must name an earlier source
                  rule: "[self.map(s, s.name)].all(names, self.all(s, !has(s.match) || !has(s.match.via) || (s.match.via in names && names.indexOf(s.match.via) < names.indexOf(s.name))))"
              status:
                anyOf:
                - properties:
                    fields:
                      minItems: 1
                  required:
                  - fields
                - properties:
                    conditions:
                      minItems: 1
                  required:
                  - conditions
                description: The part of each parent that this Aggregation owns.
                properties:
                  conditions:
                    description: Entries of `status.conditions`, by type.
                    items:
                      maxLength: 316
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  fields:
                    description: |-
                      Top-level status fields by name, or `{from, to}` pairs. `["*"]` stands alone and owns the
                      whole status. At least one of `fields` and `conditions` must be given.
                    items:
                      description: A top-level status field's name, or {from, to}.
                      pattern: ^[^/]+$
                      properties:
                        from:
                          description: A pointer into the plugin's result; empty for all of it.
                          maxLength: 1024
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        to:
                          description: A pointer below /status, or to one annotation.
                          maxLength: 1024
                          pattern: ^(/status(/([^/~]|~[01])+)+|/metadata/annotations/([^/~]|~1)+)$
                          type: string
                      required:
                      - from
                      - to
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 128
                    type: array
                  minInterval:
                    description: |-
                      The least time between two writes to one parent. It does not delay a write that takes an
                      owned condition away from `True`. Default: `1s`.
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                  onDelete:
                    description: What happens to the owned values when their Aggregation is deleted.
                    enum:
                    - Keep
                    - Remove
                    - MarkUnknown
                    nullable: true
                    type: string
                  settleFor:
                    description: |-
                      An owned condition turns `True` only after the result has said so for this long.
                      Default: `0s`.
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                  unknownAfter:
                    description: |-
                      Owned conditions turn `Unknown` when a parent could not be computed for this long.
                      Default: `10s` if a plugin or the spec is at fault, and otherwise `5m`.
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                type: object
              suspend:
                description: Stops the writes, and leaves statuses as they are.
                type: boolean
            required:
            - parent
            - plugin
            - status
            type: object
          status:
            description: What the operator reports about an Aggregation.
            nullable: true
            properties:
              appliedGeneration:
                description: The generation at work. It stays behind while a newer one cannot be applied.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: "`Ready`; and `Reconciling`, `Stalled` and `Contested` while they are true."
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configWarnings:
                description: The first ten things that plugins found doubtful in their configs.
                items:
                  type: string
                type: array
              errors:
                description: The last error of each failing parent, for the first ten by name.
                items:
                  description: What went wrong for one parent.
                  properties:
                    message:
                      description: The cause.
                      type: string
                    parent:
                      description: The parent, as `NAMESPACE/NAME` or `NAME`.
                      type: string
                    reason:
                      description: The kind of trouble, in CamelCase.
                      type: string
                  required:
                  - message
                  - parent
                  - reason
                  type: object
                type: array
              failingParents:
                description: How many of them could not be computed or written.
                format: int64
                nullable: true
                type: integer
              observedGeneration:
                description: The generation that the operator last tried to apply.
                format: int64
                nullable: true
                type: integer
              parent:
                description: The state of the parents' watch.
                nullable: true
                properties:
                  cluster:
                    description: The MemberCluster's name, for a source that reads members.
                    nullable: true
                    type: string
                  kinds:
                    description: For `anyKind` and `inventory`, how many kinds are watched.
                    format: int64
                    nullable: true
                    type: integer
                  message:
                    description: Why the state is not `Current`.
                    nullable: true
                    type: string
                  name:
                    description: The source's name.
                    nullable: true
                    type: string
                  objects:
                    description: How many objects are cached.
                    format: int64
                    type: integer
                  skipped:
                    description: For `anyKind` and `inventory`, the first 64 kinds and API groups that cannot be read.
                    items:
                      description: A kind or an API group whose objects cannot be seen.
                      properties:
                        message:
                          description: The cause.
                          type: string
                        name:
                          description: The kind, as `KIND.GROUP`, or the API group.
                          type: string
                        reason:
                          description: "`Forbidden`, `NotWatchable`, `WatchFailed`, `DiscoveryFailed` or `KindNotInstalled`."
                          type: string
                      required:
                      - message
                      - name
                      - reason
                      type: object
                    type: array
                  state:
                    description: "`Current`, `Syncing`, `Absent` or `Failing`; for a member also `Stale` or `Unknown`."
                    type: string
                required:
                - objects
                - state
                type: object
              parents:
                description: How many parents there are.
                format: int64
                nullable: true
                type: integer
              prometheus:
                description: The state of each Prometheus endpoint.
                items:
                  description: How one endpoint fares with the expressions of one Aggregation.
                  properties:
                    error:
                      description: |-
                        What is wrong with the Secret, or else the last error of an expression that has not
                        succeeded since.
                      nullable: true
                      type: string
                    failed:
                      description: How many of them have a failure for an answer.
                      format: int64
                      type: integer
                    name:
                      description: The endpoint's name.
                      type: string
                    pending:
                      description: How many of them have no answer yet.
                      format: int64
                      type: integer
                    wanted:
                      description: How many different expressions the parents ask for.
                      format: int64
                      type: integer
                  required:
                  - failed
                  - name
                  - pending
                  - wanted
                  type: object
                type: array
              sources:
                description: The state of each source's watch.
                items:
                  description: The state of the watch on one kind of object.
                  properties:
                    cluster:
                      description: The MemberCluster's name, for a source that reads members.
                      nullable: true
                      type: string
                    kinds:
                      description: For `anyKind` and `inventory`, how many kinds are watched.
                      format: int64
                      nullable: true
                      type: integer
                    message:
                      description: Why the state is not `Current`.
                      nullable: true
                      type: string
                    name:
                      description: The source's name.
                      nullable: true
                      type: string
                    objects:
                      description: How many objects are cached.
                      format: int64
                      type: integer
                    skipped:
                      description: For `anyKind` and `inventory`, the first 64 kinds and API groups that cannot be read.
                      items:
                        description: A kind or an API group whose objects cannot be seen.
                        properties:
                          message:
                            description: The cause.
                            type: string
                          name:
                            description: The kind, as `KIND.GROUP`, or the API group.
                            type: string
                          reason:
                            description: "`Forbidden`, `NotWatchable`, `WatchFailed`, `DiscoveryFailed` or `KindNotInstalled`."
                            type: string
                        required:
                        - message
                        - name
                        - reason
                        type: object
                      type: array
                    state:
                      description: "`Current`, `Syncing`, `Absent` or `Failing`; for a member also `Stale` or `Unknown`."
                      type: string
                  required:
                  - objects
                  - state
                  type: object
                type: array
              warnings:
                description: |-
                  Results that lack what is owned, or that the API server did not keep as they were sent, for
                  the first ten parents.
                items:
                  description: What went wrong for one parent.
                  properties:
                    message:
                      description: The cause.
                      type: string
                    parent:
                      description: The parent, as `NAMESPACE/NAME` or `NAME`.
                      type: string
                    reason:
                      description: The kind of trouble, in CamelCase.
                      type: string
                  required:
                  - message
                  - parent
                  - reason
                  type: object
                type: array
            type: object
        required:
        - spec
        title: Aggregation
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.tributary.dev
spec:
  group: tributary.dev
  names:
    categories:
    - tributary
    kind: Plugin
    plural: plugins
    singular: plugin
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.digest
      name: Digest
      priority: 1
      type: string
    - jsonPath: .status.attemptedDigest
      name: Attempted
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A WebAssembly component that Aggregations use as a transform or an aggregator.
        properties:
          spec:
            description: Where a component comes from, and what a call to it may spend.
            properties:
              limits:
                description: What one call may spend.
                nullable: true
                properties:
                  memory:
                    description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                    maxLength: 16
                    nullable: true
                    pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                    type: string
                  output:
                    description: "The result's size. Default: `1Mi`; at most `64Mi`."
                    maxLength: 16
                    nullable: true
                    pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                    type: string
                  timeout:
                    description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                type: object
              sha256:
                description: The component's SHA-256, in hexadecimal. Any other component is refused.
                nullable: true
                pattern: ^(sha256:)?[0-9a-fA-F]{64}$
                type: string
              shared:
                description: Lets the Rollups of every namespace use it.
                type: boolean
              source:
                description: Where the component comes from.
                properties:
                  caConfigMap:
                    description: Certificate authorities to trust for `image`, besides the system's.
                    nullable: true
                    properties:
                      key:
                        description: "The entry's key. Default: `ca.crt`."
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      name:
                        description: The ConfigMap's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  configMap:
                    description: A ConfigMap in the operator's namespace. The component may be gzipped.
                    nullable: true
                    properties:
                      key:
                        description: "The entry's key. Default: `plugin.wasm`."
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      name:
                        description: The ConfigMap's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  file:
                    description: |-
                      A file: inside `--plugin-dir` for the operator, beside the manifest for `tributary eval`. It
                      may be gzipped.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                  image:
                    description: "An OCI artifact, with its registry's host: `HOST/REPOSITORY:TAG` or `HOST/REPOSITORY@sha256:HEX`."
                    maxLength: 1024
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: it names no registry; write one such as registry.example/team/my-plugin:1.2
                      rule: self.matches('^(localhost|[^/]*[.:][^/]*)/')
                    - message: write HOST/REPOSITORY:TAG or HOST/REPOSITORY@sha256:HEX, with the repository in lower case
                      rule: self.matches('^[-a-zA-Z0-9.]+(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*(:[a-zA-Z0-9_][-a-zA-Z0-9._]*)?(@sha256:[0-9a-fA-F]{64})?$')
                  interval:
                    description: "How often the tag of `image` is checked. Default: `5m`; at least `1s`."
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                  plainHttp:
                    description: Pulls `image` over HTTP without TLS.
                    nullable: true
                    type: boolean
                  pullSecret:
                    description: The credentials for `image`.
                    nullable: true
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  verify:
                    description: Who must have signed `image`.
                    nullable: true
                    properties:
                      configMap:
                        description: Public keys in PEM, any of which may have signed. The default `key` is `cosign.pub`.
                        nullable: true
                        properties:
                          key:
                            description: The entry's key.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      keyless:
                        description: The identity in a Sigstore certificate.
                        nullable: true
                        properties:
                          issuer:
                            description: The URL of the OIDC issuer.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          subject:
                            description: The signer's email address or URI, in which `*` stands for any text.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          trustedRoot:
                            description: A ConfigMap with Sigstore's trusted root. The default `key` is `trusted_root.json`.
                            properties:
                              key:
                                description: The entry's key.
                                maxLength: 253
                                minLength: 1
                                nullable: true
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - issuer
                        - subject
                        - trustedRoot
                        type: object
                      secret:
                        description: Public keys in PEM, any of which may have signed. The default `key` is `cosign.pub`.
                        nullable: true
                        properties:
                          key:
                            description: The entry's key.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of secret, configMap and keyless
                      rule: "[has(self.secret), has(self.configMap), has(self.keyless)].exists_one(given, given)"
                type: object
                x-kubernetes-validations:
                - message: set exactly one of image, configMap and file
                  rule: "[has(self.image), has(self.configMap), has(self.file)].exists_one(given, given)"
                - message: pullSecret, caConfigMap, plainHttp and interval go with image
                  rule: has(self.image) || !(has(self.pullSecret) || has(self.caConfigMap) || has(self.plainHttp) || has(self.interval))
                - message: verify goes with image
                  rule: has(self.image) || !has(self.verify)
            required:
            - source
            type: object
          status:
            description: What the operator reports about a Plugin.
            nullable: true
            properties:
              attemptedDigest:
                description: |-
                  The SHA-256 of the component that the source last gave. It differs from `digest` while that
                  component is refused or held back.
                nullable: true
                type: string
              conditions:
                description: "`Ready`; and `Reconciling` and `Stalled` while they are true."
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              digest:
                description: The SHA-256 of the component in use.
                nullable: true
                type: string
              exports:
                description: What the component in use exports, such as `transform`, `aggregate` or `reconcile`.
                items:
                  type: string
                type: array
              lastError:
                description: Why the last attempt to load failed. The last good component stays in use.
                nullable: true
                type: string
              observedGeneration:
                description: The generation that the operator last tried to load.
                format: int64
                nullable: true
                type: integer
              verifiedManifest:
                description: The digest of the manifest whose signature was verified for the component in use.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Plugin
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memberclusters.tributary.dev
spec:
  group: tributary.dev
  names:
    categories:
    - tributary
    kind: MemberCluster
    plural: memberclusters
    shortNames:
    - member
    singular: membercluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.serverVersion
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Another cluster, which Aggregations may read children from. It is never written to.
        properties:
          spec:
            description: How to reach the cluster, and how long to trust it in silence.
            properties:
              kubeconfigSecret:
                description: The Secret, in the operator's namespace, that holds the cluster's kubeconfig.
                properties:
                  key:
                    description: "The entry's key. Default: `value`, as in Cluster API."
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              staleAfter:
                description: |-
                  The cluster's objects count as stale once it has not answered for this long.
                  Default: `40s`; at least `1s`.
                maxLength: 32
                nullable: true
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
            required:
            - kubeconfigSecret
            type: object
          status:
            description: What the operator reports about a MemberCluster.
            nullable: true
            properties:
              conditions:
                description: "`Ready`; and `Reconciling` and `Stalled` while they are true."
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that the operator last tried to connect with.
                format: int64
                nullable: true
                type: integer
              reachable:
                description: Whether the cluster answered when it was last asked.
                nullable: true
                type: boolean
              serverVersion:
                description: The Kubernetes version that it last reported.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: MemberCluster
        type: object
        x-kubernetes-validations:
        - message: the name local is reserved
          rule: self.metadata.name != 'local'
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollups.tributary.dev
spec:
  group: tributary.dev
  names:
    kind: Rollup
    plural: rollups
    singular: rollup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.health
      name: Health
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One verdict on the objects of an application, whatever their kinds.
        properties:
          spec:
            description: |-
              Which objects of the Rollup's namespace make up the application. Exactly one of `selector`,
              `inventoryOf` and `helmRelease` is set.
            properties:
              expect:
                description: How many objects of some kinds there must be. Fewer are Missing.
                items:
                  description: The least number of objects of one kind.
                  properties:
                    kind:
                      description: The kind.
                      maxLength: 317
                      pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$
                      type: string
                    min:
                      description: "The number. Default: 1."
                      format: int32
                      minimum: 1.0
                      nullable: true
                      type: integer
                  required:
                  - kind
                  type: object
                maxItems: 64
                type: array
              helmRelease:
                description: The name of the Helm release that has them in its manifest.
                maxLength: 53
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              inventoryOf:
                description: An object of Flux, Argo CD or Crossplane that lists them.
                nullable: true
                properties:
                  apiVersion:
                    description: Its API version, such as `kustomize.toolkit.fluxcd.io/v1`.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$
                    type: string
                  kind:
                    description: Its kind.
                    maxLength: 63
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  name:
                    description: Its name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              kinds:
                description: "The only kinds that count. Default: all."
                items:
                  description: A kind in any API group, such as `Widget`, or in one, such as `Widget.example.com`.
                  maxLength: 317
                  pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$
                  type: string
                maxItems: 256
                type: array
              plugin:
                description: "What computes the status. Default: the built-in `health`."
                nullable: true
                properties:
                  builtin:
                    description: "`health`, `cel` or `lua`."
                    maxLength: 63
                    nullable: true
                    pattern: ^(health|cel|lua)$
                    type: string
                  config:
                    description: Passed to the plugin as it is.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    description: The name of a Plugin that sets `shared`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of builtin and name
                  rule: has(self.builtin) != has(self.name)
              selector:
                description: The labels that the objects have. `{}` selects the whole namespace.
                nullable: true
                properties:
                  matchExpressions:
                    description: Further requirements.
                    items:
                      description: One requirement on a label.
                      properties:
                        key:
                          description: The label's key.
                          type: string
                        operator:
                          description: How the label relates to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must have exactly these values.
                    type: object
                type: object
              serviceAccountName:
                description: |-
                  The Rollup sees only the kinds that this ServiceAccount may list. Default: those that the
                  `view` role may.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              settleFor:
                description: "A condition turns `True` only after the result has said so for this long. Default: `2s`."
                maxLength: 32
                nullable: true
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
            type: object
            x-kubernetes-validations:
            - message: set exactly one of selector, inventoryOf and helmRelease
              rule: "[has(self.selector), has(self.inventoryOf), has(self.helmRelease)].exists_one(given, given)"
          status:
            description: The verdict on an application.
            nullable: true
            properties:
              assumed:
                description: How many of the Healthy objects are so without evidence.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: "`Ready`, or the conditions of another plugin."
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              health:
                description: "The worst verdict on any object: Healthy, Suspended, Progressing, Missing, Degraded or Unknown."
                nullable: true
                type: string
              healthy:
                description: How many objects are Healthy.
                format: int64
                nullable: true
                type: integer
              skipped:
                description: The first ten kinds and API groups that could not be searched.
                items:
                  description: A kind or an API group whose objects cannot be seen.
                  properties:
                    message:
                      description: The cause.
                      type: string
                    name:
                      description: The kind, as `KIND.GROUP`, or the API group.
                      type: string
                    reason:
                      description: "`Forbidden`, `NotWatchable`, `WatchFailed`, `DiscoveryFailed` or `KindNotInstalled`."
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                type: array
              total:
                description: How many objects there are.
                format: int64
                nullable: true
                type: integer
              unhealthy:
                description: The ten worst of the other objects.
                items:
                  description: An object that is not Healthy.
                  properties:
                    cluster:
                      description: Always `local`.
                      type: string
                    kind:
                      description: Its kind.
                      nullable: true
                      type: string
                    message:
                      description: The cause.
                      type: string
                    name:
                      description: Its name. It is empty for an object that the Rollup may not read, and for an expectation.
                      type: string
                    status:
                      description: The verdict.
                      type: string
                  required:
                  - cluster
                  - message
                  - name
                  - status
                  type: object
                nullable: true
                type: array
              values:
                description: The result of a plugin other than `health`, without its conditions.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        title: Rollup
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: healthrules.tributary.dev
spec:
  group: tributary.dev
  names:
    categories:
    - tributary
    kind: HealthRule
    plural: healthrules
    singular: healthrule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.group
      name: Group
      type: string
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Gives a kind its verdicts wherever the built-in health plugin judges it.
        properties:
          spec:
            description: |-
              The kinds that a rule is for, and how it judges their objects. Exactly one of `cel`, `lua`,
              `statusless` and `plugin` is set.
            properties:
              cel:
                description: CEL expressions over the object's top-level fields, as in Flux's `healthCheckExprs`.
                nullable: true
                properties:
                  current:
                    description: Whether the object is Healthy.
                    type: string
                  failed:
                    description: Whether it is Degraded.
                    nullable: true
                    type: string
                  inProgress:
                    description: Whether it is Progressing.
                    nullable: true
                    type: string
                  message:
                    description: Gives a string that explains any verdict but Healthy.
                    nullable: true
                    type: string
                required:
                - current
                type: object
              group:
                description: |-
                  The API group, which is empty for the core one. A `*` stands for any text, as in
                  `*.example.com`, and a `?` for any one character.
                maxLength: 253
                pattern: ^[-a-z0-9.*?]*$
                type: string
              kind:
                description: The kind. A `*` stands for any text, and a `?` for any one character.
                maxLength: 63
                pattern: ^[-A-Za-z0-9*?]+$
                type: string
              lua:
                description: An Argo CD health script.
                nullable: true
                type: string
              plugin:
                description: "A transform whose result has `health: {status, message}`."
                nullable: true
                properties:
                  builtin:
                    description: The name of a built-in plugin.
                    maxLength: 63
                    minLength: 1
                    nullable: true
                    type: string
                  config:
                    description: Passed to the plugin as it is.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                    nullable: true
                    properties:
                      memory:
                        description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                        maxLength: 16
                        nullable: true
                        pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                        type: string
                      output:
                        description: "The result's size. Default: `1Mi`; at most `64Mi`."
                        maxLength: 16
                        nullable: true
                        pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                        type: string
                      timeout:
                        description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                        maxLength: 32
                        nullable: true
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                    type: object
                  name:
                    description: The name of a Plugin resource.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of builtin and name
                  rule: has(self.builtin) != has(self.name)
                - message: limits goes with builtin; a Plugin has its own limits
                  rule: has(self.builtin) || !has(self.limits)
              statusless:
                description: The kind gets no status, so an object is Healthy as soon as it exists.
                type: boolean
            required:
            - group
            - kind
            type: object
            x-kubernetes-validations:
            - message: set exactly one of cel, lua, statusless and plugin
              rule: "[has(self.cel), has(self.lua), has(self.statusless) && self.statusless, has(self.plugin)].exists_one(given, given)"
        required:
        - spec
        title: HealthRule
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllers.tributary.dev
spec:
  group: tributary.dev
  names:
    categories:
    - tributary
    kind: Controller
    plural: controllers
    singular: controller
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parent.kind
      name: Parent
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.parents
      name: Parents
      type: integer
    - jsonPath: .status.failingParents
      name: Failing
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Creates, updates and deletes each parent's children, and writes its status.
        properties:
          spec:
            description: The parents, the kinds of their children, and the plugin that computes those.
            properties:
              children:
                description: The only kinds that may be written.
                items:
                  description: One kind of child.
                  properties:
                    adopt:
                      description: Takes over an object that has a wanted name and no controller.
                      type: boolean
                    apiVersion:
                      description: The children's API version, such as `apps/v1`.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$
                      type: string
                    fields:
                      description: |-
                        What the plugin sees of a child, beside its identity and its health. Default: what the
                        plugin asks for.
                      items:
                        description: A JSON Pointer, such as `/status/phase`. A `*` segment stands for every element or key.
                        maxLength: 1024
                        pattern: ^(/([^/~]|~[01])*)*$
                        type: string
                      maxItems: 1024
                      nullable: true
                      type: array
                    kind:
                      description: The children's kind.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    name:
                      description: What the plugin, a source's `match.via` and the status call these children.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                      type: string
                    prune:
                      description: |-
                        Deletes a child that is not wanted. Default: true, except for Namespaces,
                        CustomResourceDefinitions, PersistentVolumeClaims and any child that the operator has never
                        written.
                      nullable: true
                      type: boolean
                    update:
                      description: How a child is brought up to date.
                      enum:
                      - Apply
                      - Recreate
                      - Never
                      nullable: true
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              finalize:
                description: |-
                  Puts a finalizer on each parent, and calls the plugin for a deleted parent until it says that
                  it is done.
                type: boolean
              maxDeletions:
                description: |-
                  If one result would delete more of a parent's children than this, none is deleted until the
                  parent is annotated. Default: 10.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              parent:
                description: The objects that have children.
                properties:
                  apiVersion:
                    description: The parents' API version, such as `apps/v1`.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$
                    type: string
                  fields:
                    description: |-
                      What plugins see of a parent, beside its identity and owned fields. Default: what the
                      first plugin to read it asks for.
                    items:
                      description: A JSON Pointer, such as `/status/phase`. A `*` segment stands for every element or key.
                      maxLength: 1024
                      pattern: ^(/([^/~]|~[01])*)*$
                      type: string
                    maxItems: 1024
                    nullable: true
                    type: array
                  kind:
                    description: The parents' kind.
                    maxLength: 63
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  namespaces:
                    description: "The namespaces that hold parents. Default: all."
                    items:
                      description: The name of a namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  selector:
                    description: The labels that a parent must have.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Further requirements.
                        items:
                          description: One requirement on a label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to `values`.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                    type: object
                  transforms:
                    description: Plugins that rewrite a parent before it is cached, in order.
                    items:
                      description: A plugin and its configuration.
                      properties:
                        builtin:
                          description: The name of a built-in plugin.
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        config:
                          description: Passed to the plugin as it is.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        limits:
                          description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                          nullable: true
                          properties:
                            memory:
                              description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                              maxLength: 16
                              nullable: true
                              pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                              type: string
                            output:
                              description: "The result's size. Default: `1Mi`; at most `64Mi`."
                              maxLength: 16
                              nullable: true
                              pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                              type: string
                            timeout:
                              description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                              maxLength: 32
                              nullable: true
                              pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                              type: string
                          type: object
                        name:
                          description: The name of a Plugin resource.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of builtin and name
                        rule: has(self.builtin) != has(self.name)
                      - message: limits goes with builtin; a Plugin has its own limits
                        rule: has(self.builtin) || !has(self.limits)
                    maxItems: 16
                    type: array
                required:
                - apiVersion
                - kind
                type: object
              plugin:
                description: The plugin that computes a parent's children.
                properties:
                  builtin:
                    description: The name of a built-in plugin.
                    maxLength: 63
                    minLength: 1
                    nullable: true
                    type: string
                  config:
                    description: Passed to the plugin as it is.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                    nullable: true
                    properties:
                      memory:
                        description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                        maxLength: 16
                        nullable: true
                        pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                        type: string
                      output:
                        description: "The result's size. Default: `1Mi`; at most `64Mi`."
                        maxLength: 16
                        nullable: true
                        pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                        type: string
                      timeout:
                        description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                        maxLength: 32
                        nullable: true
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                        type: string
                    type: object
                  name:
                    description: The name of a Plugin resource.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of builtin and name
                  rule: has(self.builtin) != has(self.name)
                - message: limits goes with builtin; a Plugin has its own limits
                  rule: has(self.builtin) || !has(self.limits)
              prometheus:
                description: The endpoints that the plugin may query.
                items:
                  description: A server with Prometheus's HTTP API.
                  properties:
                    minInterval:
                      description: "The least time between two queries. Default: `1s`."
                      maxLength: 32
                      nullable: true
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    name:
                      description: What plugins and the status call this endpoint.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                      type: string
                    partialResponse:
                      description: What becomes of an answer that lacks data, as when a remote store is down.
                      enum:
                      - Fail
                      - Accept
                      nullable: true
                      type: string
                    secret:
                      description: Credentials, a certificate authority, or both.
                      nullable: true
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    ttl:
                      description: "The age at which an answer is refreshed. Default: `1h`."
                      maxLength: 32
                      nullable: true
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    url:
                      description: The http or https URL that `/api/v1/query` is added to, without credentials.
                      maxLength: 2048
                      pattern: ^https?://[^/?#@\s]+(/[^?#\s]*)?$
                      type: string
                  required:
                  - name
                  - url
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              report:
                description: Metrics and Events about the owned conditions.
                nullable: true
                properties:
                  events:
                    description: Creates an Event on the parent whenever the status or the reason of one changes.
                    type: boolean
                  metrics:
                    description: Exposes them as the metric `tributary_parent_condition`.
                    type: boolean
                type: object
              serviceAccount:
                description: "The account that is impersonated for every write to a child. Default: the operator's own."
                nullable: true
                properties:
                  name:
                    description: Its name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: Its namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              sources:
                description: Further objects that the plugin reads. They are never written.
                items:
                  description: Children of one kind, of any kind, or of the kinds that a parent lists.
                  properties:
                    anyKind:
                      description: Children of every kind that can be listed and watched.
                      nullable: true
                      properties:
                        exclude:
                          description: Kinds to leave out.
                          items:
                            description: A kind in any API group, such as `Widget`, or in one, such as `Widget.example.com`.
                            maxLength: 317
                            pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$
                            type: string
                          maxItems: 256
                          type: array
                        include:
                          description: "The only kinds to cover. Default: all but Events and Endpoints."
                          items:
                            description: A kind in any API group, such as `Widget`, or in one, such as `Widget.example.com`.
                            maxLength: 317
                            pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$
                            type: string
                          maxItems: 256
                          type: array
                        includeControlled:
                          description: Keeps the matches that another match controls, such as a Deployment's ReplicaSets and Pods.
                          type: boolean
                      type: object
                    apiVersion:
                      description: The children's API version, such as `apps/v1`.
                      maxLength: 317
                      nullable: true
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$
                      type: string
                    clusters:
                      description: Reads the MemberClusters with these labels, instead of the local cluster. `{}` is all.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Further requirements.
                          items:
                            description: One requirement on a label.
                            properties:
                              key:
                                description: The label's key.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                    clustersFrom:
                      description: |-
                        Where a parent names the MemberClusters that it is placed on, as a list or a
                        comma-separated string. It narrows `clusters`, which is then `{}` by default.
                      maxLength: 1024
                      nullable: true
                      pattern: ^(/([^/~]|~[01])*)*$
                      type: string
                    crossNamespace:
                      description: Lets a namespaced parent see children in other namespaces.
                      type: boolean
                    fields:
                      description: |-
                        What plugins see of a child, beside its identity. Default: what the first plugin to read
                        it asks for.
                      items:
                        description: A JSON Pointer, such as `/status/phase`. A `*` segment stands for every element or key.
                        maxLength: 1024
                        pattern: ^(/([^/~]|~[01])*)*$
                        type: string
                      maxItems: 1024
                      nullable: true
                      type: array
                    inventory:
                      description: The children that each parent lists itself.
                      nullable: true
                      properties:
                        at:
                          description: |-
                            Where a parent holds the list, or for `Helm` the release's name. Default: where the format's
                            own project keeps it, and for `Helm` the parent's name.
                          maxLength: 1024
                          nullable: true
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        format:
                          description: The form of the list.
                          enum:
                          - Flux
                          - ArgoCD
                          - Crossplane
                          - References
                          - Helm
                          type: string
                      required:
                      - format
                      type: object
                      x-kubernetes-validations:
                      - message: "format: References needs at"
                        rule: has(self.at) || self.format != 'References'
                    kind:
                      description: The children's kind.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    match:
                      description: Which parent a child belongs to.
                      nullable: true
                      properties:
                        by:
                          description: The rule.
                          enum:
                          - Field
                          - Owner
                          - Label
                          - Name
                          - Selector
                          - All
                          - Lookup
                          type: string
                        child:
                          description: "For `Field`: where a child holds its keys."
                          maxLength: 1024
                          nullable: true
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        keys:
                          description: "For `Field`, in place of `child` and `parent`: several keys, all of which must agree."
                          items:
                            description: One part of a compound key.
                            properties:
                              child:
                                description: Where a child holds it.
                                maxLength: 1024
                                pattern: ^(/([^/~]|~[01])*)*$
                                type: string
                              parent:
                                description: Where a parent holds it.
                                maxLength: 1024
                                pattern: ^(/([^/~]|~[01])*)*$
                                type: string
                            required:
                            - child
                            - parent
                            type: object
                          maxItems: 8
                          minItems: 1
                          nullable: true
                          type: array
                        label:
                          description: "For `Label`: the label whose value is the parent's name."
                          maxLength: 317
                          minLength: 1
                          nullable: true
                          type: string
                        parent:
                          description: |-
                            Where a parent holds its keys (`Field`; default `/metadata/name`) or its selector
                            (`Selector`; default `/spec/selector`).
                          maxLength: 1024
                          nullable: true
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        via:
                          description: An earlier source whose matches stand in for the parent, to reach grandchildren.
                          maxLength: 63
                          nullable: true
                          type: string
                      required:
                      - by
                      type: object
                      x-kubernetes-validations:
                      - message: "label goes with by: Label, which needs it"
                        rule: has(self.label) == (self.by == 'Label')
                      - message: "child goes with by: Field, which needs it or keys"
                        rule: (has(self.child) || has(self.keys)) == (self.by == 'Field')
                      - message: keys takes the place of child and parent
                        rule: "!has(self.keys) || !(has(self.child) || has(self.parent))"
                      - message: "parent goes with by: Field or Selector"
                        rule: "!has(self.parent) || self.by in ['Field', 'Selector']"
                      - message: "via does not go with by: Lookup"
                        rule: "!has(self.via) || self.by != 'Lookup'"
                    name:
                      description: What plugins, `match.via` and the status call this source.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                      type: string
                    namespaces:
                      description: "The namespaces that hold children. Default: the parent's, or all with `crossNamespace`."
                      items:
                        description: The name of a namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 256
                      type: array
                    optional:
                      description: Goes on without this source while its kind is not installed.
                      type: boolean
                    required:
                      description: Tells the plugin which of the parent's keys match no child.
                      type: boolean
                    selector:
                      description: The labels that a child must have.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Further requirements.
                          items:
                            description: One requirement on a label.
                            properties:
                              key:
                                description: The label's key.
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                    transforms:
                      description: Plugins that rewrite a child before it is cached, in order.
                      items:
                        description: A plugin and its configuration.
                        properties:
                          builtin:
                            description: The name of a built-in plugin.
                            maxLength: 63
                            minLength: 1
                            nullable: true
                            type: string
                          config:
                            description: Passed to the plugin as it is.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          limits:
                            description: What one call of a built-in plugin may spend, up to the operator's ceilings.
                            nullable: true
                            properties:
                              memory:
                                description: "All memories and tables together. Default: `128Mi`; at most `4Gi`."
                                maxLength: 16
                                nullable: true
                                pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                                type: string
                              output:
                                description: "The result's size. Default: `1Mi`; at most `64Mi`."
                                maxLength: 16
                                nullable: true
                                pattern: ^[0-9]+(k|M|G|Ki|Mi|Gi)?$
                                type: string
                              timeout:
                                description: "CPU time, with start-up and host calls. Default: `1s`; at most `1m`."
                                maxLength: 32
                                nullable: true
                                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                                type: string
                            type: object
                          name:
                            description: The name of a Plugin resource.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of builtin and name
                          rule: has(self.builtin) != has(self.name)
                        - message: limits goes with builtin; a Plugin has its own limits
                          rule: has(self.builtin) || !has(self.limits)
                      maxItems: 16
                      type: array
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of apiVersion with kind, anyKind and inventory
                    rule: has(self.apiVersion) == has(self.kind) && [has(self.kind), has(self.anyKind), has(self.inventory)].exists_one(given, given)
                  - message: match is required, except with inventory, which takes none
                    rule: has(self.match) != has(self.inventory)
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              status:
                anyOf:
                - properties:
                    fields:
                      minItems: 1
                  required:
                  - fields
                - properties:
                    conditions:
                      minItems: 1
                  required:
                  - conditions
                description: "The part of each parent that this Controller owns. Default: none."
                nullable: true
                properties:
                  conditions:
                    description: Entries of `status.conditions`, by type.
                    items:
                      maxLength: 316
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  fields:
                    description: |-
                      Top-level status fields by name, or `{from, to}` pairs. `["*"]` stands alone and owns the
                      whole status. At least one of `fields` and `conditions` must be given.
                    items:
                      description: A top-level status field's name, or {from, to}.
                      pattern: ^[^/]+$
                      properties:
                        from:
                          description: A pointer into the plugin's result; empty for all of it.
                          maxLength: 1024
                          pattern: ^(/([^/~]|~[01])*)*$
                          type: string
                        to:
                          description: A pointer below /status, or to one annotation.
                          maxLength: 1024
                          pattern: ^(/status(/([^/~]|~[01])+)+|/metadata/annotations/([^/~]|~1)+)$
                          type: string
                      required:
                      - from
                      - to
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 128
                    type: array
                  minInterval:
                    description: |-
                      The least time between two writes to one parent. It does not delay a write that takes an
                      owned condition away from `True`. Default: `1s`.
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                  onDelete:
                    description: What happens to the owned values when their Aggregation is deleted.
                    enum:
                    - Keep
                    - Remove
                    - MarkUnknown
                    nullable: true
                    type: string
                  settleFor:
                    description: |-
                      An owned condition turns `True` only after the result has said so for this long.
                      Default: `0s`.
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                  unknownAfter:
                    description: |-
                      Owned conditions turn `Unknown` when a parent could not be computed for this long.
                      Default: `10s` if a plugin or the spec is at fault, and otherwise `5m`.
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                    type: string
                type: object
              suspend:
                description: Stops all writes, and leaves children and statuses as they are.
                type: boolean
            required:
            - children
            - parent
            - plugin
            type: object
            x-kubernetes-validations:
            - message: turn finalize off before you change the parents' kind or group, so that their finalizers are removed
              rule: "!has(oldSelf.finalize) || !oldSelf.finalize || (self.parent.kind == oldSelf.parent.kind && self.parent.apiVersion.split('/')[0] == oldSelf.parent.apiVersion.split('/')[0])"
          status:
            description: What the operator reports about an Aggregation.
            nullable: true
            properties:
              appliedGeneration:
                description: The generation at work. It stays behind while a newer one cannot be applied.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: "`Ready`; and `Reconciling`, `Stalled` and `Contested` while they are true."
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configWarnings:
                description: The first ten things that plugins found doubtful in their configs.
                items:
                  type: string
                type: array
              errors:
                description: The last error of each failing parent, for the first ten by name.
                items:
                  description: What went wrong for one parent.
                  properties:
                    message:
                      description: The cause.
                      type: string
                    parent:
                      description: The parent, as `NAMESPACE/NAME` or `NAME`.
                      type: string
                    reason:
                      description: The kind of trouble, in CamelCase.
                      type: string
                  required:
                  - message
                  - parent
                  - reason
                  type: object
                type: array
              failingParents:
                description: How many of them could not be computed or written.
                format: int64
                nullable: true
                type: integer
              observedGeneration:
                description: The generation that the operator last tried to apply.
                format: int64
                nullable: true
                type: integer
              parent:
                description: The state of the parents' watch.
                nullable: true
                properties:
                  cluster:
                    description: The MemberCluster's name, for a source that reads members.
                    nullable: true
                    type: string
                  kinds:
                    description: For `anyKind` and `inventory`, how many kinds are watched.
                    format: int64
                    nullable: true
                    type: integer
                  message:
                    description: Why the state is not `Current`.
                    nullable: true
                    type: string
                  name:
                    description: The source's name.
                    nullable: true
                    type: string
                  objects:
                    description: How many objects are cached.
                    format: int64
                    type: integer
                  skipped:
                    description: For `anyKind` and `inventory`, the first 64 kinds and API groups that cannot be read.
                    items:
                      description: A kind or an API group whose objects cannot be seen.
                      properties:
                        message:
                          description: The cause.
                          type: string
                        name:
                          description: The kind, as `KIND.GROUP`, or the API group.
                          type: string
                        reason:
                          description: "`Forbidden`, `NotWatchable`, `WatchFailed`, `DiscoveryFailed` or `KindNotInstalled`."
                          type: string
                      required:
                      - message
                      - name
                      - reason
                      type: object
                    type: array
                  state:
                    description: "`Current`, `Syncing`, `Absent` or `Failing`; for a member also `Stale` or `Unknown`."
                    type: string
                required:
                - objects
                - state
                type: object
              parents:
                description: How many parents there are.
                format: int64
                nullable: true
                type: integer
              prometheus:
                description: The state of each Prometheus endpoint.
                items:
                  description: How one endpoint fares with the expressions of one Aggregation.
                  properties:
                    error:
                      description: |-
                        What is wrong with the Secret, or else the last error of an expression that has not
                        succeeded since.
                      nullable: true
                      type: string
                    failed:
                      description: How many of them have a failure for an answer.
                      format: int64
                      type: integer
                    name:
                      description: The endpoint's name.
                      type: string
                    pending:
                      description: How many of them have no answer yet.
                      format: int64
                      type: integer
                    wanted:
                      description: How many different expressions the parents ask for.
                      format: int64
                      type: integer
                  required:
                  - failed
                  - name
                  - pending
                  - wanted
                  type: object
                type: array
              sources:
                description: The state of each source's watch.
                items:
                  description: The state of the watch on one kind of object.
                  properties:
                    cluster:
                      description: The MemberCluster's name, for a source that reads members.
                      nullable: true
                      type: string
                    kinds:
                      description: For `anyKind` and `inventory`, how many kinds are watched.
                      format: int64
                      nullable: true
                      type: integer
                    message:
                      description: Why the state is not `Current`.
                      nullable: true
                      type: string
                    name:
                      description: The source's name.
                      nullable: true
                      type: string
                    objects:
                      description: How many objects are cached.
                      format: int64
                      type: integer
                    skipped:
                      description: For `anyKind` and `inventory`, the first 64 kinds and API groups that cannot be read.
                      items:
                        description: A kind or an API group whose objects cannot be seen.
                        properties:
                          message:
                            description: The cause.
                            type: string
                          name:
                            description: The kind, as `KIND.GROUP`, or the API group.
                            type: string
                          reason:
                            description: "`Forbidden`, `NotWatchable`, `WatchFailed`, `DiscoveryFailed` or `KindNotInstalled`."
                            type: string
                        required:
                        - message
                        - name
                        - reason
                        type: object
                      type: array
                    state:
                      description: "`Current`, `Syncing`, `Absent` or `Failing`; for a member also `Stale` or `Unknown`."
                      type: string
                  required:
                  - objects
                  - state
                  type: object
                type: array
              warnings:
                description: |-
                  Results that lack what is owned, or that the API server did not keep as they were sent, for
                  the first ten parents.
                items:
                  description: What went wrong for one parent.
                  properties:
                    message:
                      description: The cause.
                      type: string
                    parent:
                      description: The parent, as `NAMESPACE/NAME` or `NAME`.
                      type: string
                    reason:
                      description: The kind of trouble, in CamelCase.
                      type: string
                  required:
                  - message
                  - parent
                  - reason
                  type: object
                type: array
            type: object
        required:
        - spec
        title: Controller
        type: object
    served: true
    storage: true
    subresources:
      status: {}
