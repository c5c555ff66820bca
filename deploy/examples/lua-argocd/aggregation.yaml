# A Store is as healthy as its Databases, which an Argo CD health script judges.
#
#   tributary eval -f deploy/examples/lua-argocd
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: store-health
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: Store}
  sources:
    - name: databases
      apiVersion: demo.tributary.dev/v1
      kind: Database
      match: {by: Label, label: app.kubernetes.io/part-of}
      fields: [/status]   # all that the script reads; without this it is run for every change
      transforms:
        - builtin: lua
          config:
            dialect: argocd
            script: |
              if obj.status == nil or obj.status.phase == nil then
                return {status = "Progressing", message = "Waiting for its operator"}
              end
              local verdicts = {Online = "Healthy", Stopped = "Suspended", Failed = "Degraded"}
              return {
                status = verdicts[obj.status.phase] or "Progressing",
                message = obj.status.phase .. ", " .. (obj.status.lagSeconds or 0) .. "s behind",
              }
  plugin: {builtin: health}
  status:
    fields: [health, healthy, total]
    conditions: [Ready]
