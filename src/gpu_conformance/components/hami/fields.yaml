# What users write, with an example of each value. The explorer varies them: see docs/how-to/explore.md.
metadata:
  - base: pod
    annotations:
      nvidia.com/use-gputype: H100,A100
      nvidia.com/nouse-gputype: T4,V100
      nvidia.com/use-gpuuuid: GPU-0,GPU-1
      nvidia.com/nouse-gpuuuid: GPU-0,GPU-1
      nvidia.com/numa-bind: "true"
      nvidia.com/vgpu-mode: mig
      hami.io/node-scheduler-policy: spread
      hami.io/gpu-scheduler-policy: topology-aware
  # HAMi writes these, and users copy them with a pod's manifest.
  - base: bound pod
    annotations:
      hami.io/vgpu-devices-allocated: "GPU-0,NVIDIA,1000,10:;"
      hami.io/vgpu-mig-allocations: '[{"uuid": "GPU-0", "profile": "1g.10gb"}]'
      hami.io/vgpu-node: $job
      hami.io/bind-time: "1700000000"
