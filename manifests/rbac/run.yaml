# With read-only.yaml, all that `--target existing` and `gpu-conformance clean` need.
# It holds in every namespace, because each run makes its own, and RBAC cannot limit a right to objects with a label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpu-conformance-run}
rules:
  - apiGroups: [""]
    resources: [namespaces, pods]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create]
  # Only for the setting images.pull_secret_file.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [batch, batch.volcano.sh]
    resources: [jobs]
    verbs: [create, patch, delete]
  # Only for DRA.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [create, delete]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, create, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, resourceflavors, cohorts]
    verbs: [create, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues]
    verbs: [create, patch, delete]
  - apiGroups: [scheduling.run.ai, scheduling.volcano.sh]
    resources: [queues]
    verbs: [create, patch, delete]
  - apiGroups: [scheduling.run.ai, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [create, delete]
