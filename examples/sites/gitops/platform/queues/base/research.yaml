apiVersion: v1
kind: Namespace
metadata: {name: research}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  cohortName: company
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, vpc.amazonaws.com/efa]
      flavors:
        - name: p5
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 16}
            - {name: vpc.amazonaws.com/efa, nominalQuota: 64}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: gpus, namespace: research}
spec: {clusterQueue: research}
