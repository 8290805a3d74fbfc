apiVersion: v1
kind: Namespace
metadata: {name: product}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: product}
spec:
  cohortName: company
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, vpc.amazonaws.com/efa]
      flavors:
        - name: p5
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 8}
            - {name: vpc.amazonaws.com/efa, nominalQuota: 32}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: gpus, namespace: product}
spec: {clusterQueue: product}
