# Two shards of 500 documents. These Pods only sleep, so report for them:
#
#   kubectl annotate --overwrite pods -l job-name=reindex demo.tributary.dev/progress=120/500
apiVersion: batch/v1
kind: Job
metadata:
  name: reindex
  namespace: default
  labels: {demo.tributary.dev/progress: annotation}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations: {demo.tributary.dev/progress: 0/500}
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: "busybox:1.37", command: [sleep, "300"]}
