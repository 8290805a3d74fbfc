# What users write, with an example of each value. The explorer varies them: see docs/how-to/explore.md.
metadata:
  - base: gang
    labels:
      kueue.x-k8s.io/pod-group-name: $group
      kueue.x-k8s.io/pod-group-pod-index: "1"
    annotations:
      kueue.x-k8s.io/pod-group-total-count: "3"
      kueue.x-k8s.io/pod-group-fast-admission: "true"
      kueue.x-k8s.io/pod-group-serving: "true"
      kueue.x-k8s.io/pod-group-pod-index-label: index
      kueue.x-k8s.io/retriable-in-group: "false"
      kueue.x-k8s.io/role-hash: worker
  - base: pod
    labels:
      kueue.x-k8s.io/prebuilt-workload-name: $group
      kueue.x-k8s.io/managed: "true"
    annotations:
      kueue.x-k8s.io/pod-suspending-parent: deployment
      kueue.x-k8s.io/workload: $group
      kueue.x-k8s.io/safe-to-forcefully-delete: "true"
  - base: job
    labels:
      kueue.x-k8s.io/prebuilt-workload-name: $group
      kueue.x-k8s.io/priority-class: high
      kueue.x-k8s.io/max-exec-time-seconds: "1"
    annotations:
      kueue.x-k8s.io/job-min-parallelism: "1"
      kueue.x-k8s.io/job-completions-equal-parallelism: "true"
      kueue.x-k8s.io/elastic-job: "true"
      kueue.x-k8s.io/admission-gated-by: example.com/one,example.com/two
      kueue.x-k8s.io/podset-required-topology: kubernetes.io/hostname
      kueue.x-k8s.io/podset-preferred-topology: kubernetes.io/hostname
      kueue.x-k8s.io/podset-unconstrained-topology: "true"
      kueue.x-k8s.io/podset-slice-size: "1"
      kueue.x-k8s.io/podset-group-name: $group
