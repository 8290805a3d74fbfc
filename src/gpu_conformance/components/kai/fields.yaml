# What users write, with an example of each value. The explorer varies them: see docs/how-to/explore.md.
metadata:
  - base: pod
    labels:
      kai.scheduler/preemptibility: non-preemptible
      kai.scheduler/node-pool: training
      priorityClassName: inference
    annotations:
      pod-group-name: training
      gpu-fraction: "0.5"
      gpu-memory: "2000"
      gpu-fraction-num-devices: "2"
      gpu-fraction-container-name: main
      kai.scheduler/skip-podgrouper: "true"
  - base: gang
    labels:
      kai.scheduler/subgroup-name: workers
  - base: native
    annotations:
      kai.scheduler/batch-min-member: "1"
      kai.scheduler/topology: racks
      kai.scheduler/topology-required-placement: kubernetes.io/hostname
      kai.scheduler/segment-size: "1"
      kai.scheduler/preemption-delay: 30s
      kai.scheduler/staleness-grace-period: 30s
  # KAI writes these, and users copy them with a pod's manifest.
  - base: bound pod
    labels:
      runai-gpu-group: 6f1a2c
    annotations:
      pod-group-name: training
      gpu-fraction: "0.5"
      received-resource-type: Fraction
