# A condition on every Node, beside the kubelet's own: are the DaemonSet Pods on it ready?
#
#   tributary eval -f deploy/examples/node-daemons
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata:
  name: node-daemons
spec:
  parent: {apiVersion: v1, kind: Node}
  sources:
    - name: pods
      apiVersion: v1
      kind: Pod
      match: {by: Field, child: /spec/nodeName}
  plugin: {name: node-daemons}
  status:
    conditions: [DaemonsReady]
