# What users write, with an example of each value. The explorer varies them: see docs/how-to/explore.md.
metadata:
  - base: pod
    annotations:
      scheduling.k8s.io/group-name: training
      scheduling.volcano.sh/group-min-member: "2"
      volcano.sh/preemptable: "true"
      volcano.sh/cooldown-time: 600s
      volcano.sh/revocable-zone: "*"
      volcano.sh/numa-topology-policy: single-numa-node
      volcano.sh/jdb-min-available: 50%
      volcano.sh/network-topology-highest-tier: "1"
      volcano.sh/task-priority: "1"
      volcano.sh/vgpu-mode: mig
      volcano.sh/resource-strategy-weight: '{"cpu": 2, "memory": 1}'
  - base: native
    annotations:
      sla-waiting-time: 1h
      volcano.sh/task-topology-affinity: ps,worker;ps
      volcano.sh/task-topology-task-order: ps,worker
  # Volcano writes these, and users copy them with a pod's manifest.
  - base: bound pod
    annotations:
      scheduling.k8s.io/group-name: training
      volcano.sh/vgpu-ids-new: "GPU-0,NVIDIA,1000,10:"
      volcano.sh/gpu-index: 0,1
policies:
  - base: native
    kind: Job
    specs:
      - {policies: [{event: PodFailed, action: RestartPod}]}
      - {policies: [{event: PodFailed, action: RestartTask}]}
      - {policies: [{event: PodFailed, action: RestartJob}]}
      - {policies: [{event: PodFailed, action: AbortJob}]}
      - {policies: [{event: PodFailed, action: TerminateJob, timeout: 1s}]}
      - {policies: [{exitCode: 1, action: RestartJob}]}
      - {plugins: {env: [], svc: [], ssh: []}}
      - {plugins: {pytorch: [--master=worker, --port=23456]}}
      - {plugins: {mpi: [--master=absent]}}
