apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: p5}
spec:
  nodeLabels: {node.kubernetes.io/instance-type: p5.48xlarge}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: training}
value: 50
