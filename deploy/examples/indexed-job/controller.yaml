# A job that runs one Pod for each index, a few at a time, and starts more as others finish.
# Whoever may create an IndexedJob can thereby run any Pod in its namespace, as with a Job.
#
#   tributary eval -f deploy/examples/indexed-job
apiVersion: tributary.dev/v1alpha1
kind: Controller
metadata:
  name: indexed-job
spec:
  parent: {apiVersion: demo.tributary.dev/v1, kind: IndexedJob}
  children:
    # A Pod's spec cannot be changed, so an edit of the template applies only to later Pods.
    - {name: pods, apiVersion: v1, kind: Pod, update: Never}
  plugin: {name: indexed-job}
  status:
    fields: [active, succeeded, failed, succeededIndexes, failedIndexes]
    conditions: [Complete, Failed]
