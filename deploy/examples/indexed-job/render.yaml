apiVersion: demo.tributary.dev/v1
kind: IndexedJob
metadata:
  name: render
  namespace: default
spec:
  completions: 5
  parallelism: 2
  template:
    spec:
      containers:
        - name: render
          image: busybox:1.37
          command: [sh, -c, 'echo "rendering frame $JOB_COMPLETION_INDEX"']
