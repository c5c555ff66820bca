# One task, which starts at 0/60 and reports each frame that it renders.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: render
  namespace: default
  labels: {demo.tributary.dev/progress: annotation}
spec:
  entrypoint: frames
  templates:
    - name: frames
      metadata:
        annotations: {workflows.argoproj.io/progress: 0/60}
      container:
        image: "busybox:1.37"
        command: [sh, -c]
        args: ['for frame in $(seq 60); do sleep 5; echo "$frame/60" >"$ARGO_PROGRESS_FILE"; done']
