# Built from plugin/ by `cargo xtask generate`. `tributary eval` finds the file beside this
# manifest, and `tributary serve` in its --plugin-dir.
apiVersion: tributary.dev/v1alpha1
kind: Plugin
metadata:
  name: indexed-job
spec:
  source: {file: indexed-job.wasm}
