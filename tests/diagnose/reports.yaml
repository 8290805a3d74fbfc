# Pastes that are written in the shape of public bug reports, with made-up names. The answers are model-labelled.
# `says` is in the summary, the evidence or the next step of the first finding.

- after: NVIDIA/gpu-operator#258
  code: component-down
  says: k8s-driver-manager
  paste: |
    microk8s.kubectl describe pod nvidia-driver-daemonset-a1b2c --namespace gpu
    Name:       nvidia-driver-daemonset-a1b2c
    Namespace:  gpu
    Node:       gpu-1/192.0.2.1
    Status:     Pending
    Init Containers:
      k8s-driver-manager:
        Args:
          uninstall_driver
        State:          Waiting
          Reason:       CrashLoopBackOff
        Last State:

- after: NVIDIA/gpu-operator#35
  code: component-down
  says: offer no GPUs
  paste: |
    kubectl get pods -n gpu
    NAME                                       READY   STATUS             RESTARTS   AGE
    nvidia-container-toolkit-daemonset-a1b2c   1/1     Running            0          50m
    nvidia-device-plugin-daemonset-d3f4g       0/1     CrashLoopBackOff   11         48m

- after: NVIDIA/gpu-operator#163
  code: component-down
  says: 2 of its 3 pods
  paste: |
    NAMESPACE   NAME                             DESIRED   CURRENT   READY   UP-TO-DATE   AVAILABLE   NODE SELECTOR                 AGE
    gpu         nvidia-device-plugin-daemonset   3         3         2       3            2           nvidia.com/gpu.present=true   20m
    gpu         nvidia-driver-daemonset          3         3         3       3            3           nvidia.com/gpu.present=true   22m

- after: NVIDIA/gpu-operator#130
  code: driver-not-loaded
  says: no working driver
  paste: |
    Error: failed to start container "main": OCI runtime create failed: error running hook: exit status 1, stdout: , stderr: nvidia-container-cli.real: initialization error: driver error: failed to process request: unknown

- after: NVIDIA/nvidia-container-toolkit#223
  code: pod-broken
  says: sharing scheduler
  paste: |
    Failed: Error: failed to start container "main": error running hook #0: stderr: nvidia-container-cli: device error: no-gpu-has-512MiB-to-run: unknown device: unknown

- after: NVIDIA/nvidia-container-runtime#26
  code: runtime-not-configured
  says: different versions
  paste: |
    OCI runtime create failed: error running hook: exit status 1, stderr: nvidia-container-cli configure: unrecognized option '--display'

- after: NVIDIA/k8s-device-plugin#28
  code: runtime-not-configured
  says: ldconfig in
  paste: |
    Error: failed to start container "nvidia-device-plugin-ctr": error running hook: nvidia-container-cli: ldcache error: process /sbin/ldconfig failed with error code: 127

- after: NVIDIA/nvidia-container-toolkit#678
  code: runtime-not-configured
  says: no-cgroups
  paste: |
    nvidia-container-cli: mount error: failed to add device rules: unable to find any existing device filters attached to the cgroup: bpf_prog_query(BPF_CGROUP_DEVICE) failed: operation not permitted: unknown.

- after: squat/generic-device-plugin#33
  code: admission-failed
  says: after a restart
  paste: |
    Reason:           UnexpectedAdmissionError
    Message:          Pod was rejected: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu, which is unexpected

- after: NVIDIA/k8s-device-plugin#253
  code: plugin-failed
  says: MIG mode
  paste: |
    NAME                         READY   STATUS    RESTARTS   AGE

    nvidia-device-plugin-a1b2c   0/1     Error     5          7m2s

    $ kubectl -n kube-system logs nvidia-device-plugin-a1b2c
    2024/01/01 10:00:00 Loading NVML
    panic: At least one device with migEnabled=true was not configured correctly: No MIG devices associated with /dev/nvidia0: GPU-0

- after: Project-HAMi/HAMi#620
  code: work-waiting
  says: nodes without GPUs
  paste: |
    I0101 10:00:00.000000       1 schedule_one.go:854] "Unable to schedule pod; no fit; waiting" pod="team/train" err="0/5 nodes are available: 4 node unregistered."

- after: volcano-sh/volcano#1782
  code: admission-failed
  says: unhealthy GPU
  paste: |
    Status:         Failed
    Reason:         UnexpectedAdmissionError
    Message:        Pod Allocate failed due to requested number of devices unavailable for nvidia.com/gpu. Requested: 2, Available: 1, which is unexpected

- after: Project-HAMi/HAMi#1069
  code: request-impossible
  says: node label
  paste: |
    I0101 10:00:00.000000       1 scheduler.go:352] "Unable to schedule pod; no fit; waiting" pod="team/serve" err="0/2 nodes are available: 2 Insufficient nvidia.com/gpu.memory."

- after: volcano-sh/volcano#4116
  code: gang-does-not-fit
  says: another pod
  paste: |2
      Type     Reason            Age   From     Message
      ----     ------            ----  ----     -------
      Warning  FailedScheduling  4s    volcano  Pod team/train-0 can possibly be assigned to gpu-1

- after: NVIDIA/gpu-operator#206
  code: driver-not-loaded
  says: dmesg
  paste: |
    ERROR: Unable to open 'kernel/dkms.conf' for copying (No such file or directory)

    ERROR: Unable to load the kernel module 'nvidia.ko'.  This happens most frequently when another driver, such as nouveau, is present.

- after: NVIDIA/gpu-operator#854
  code: validator-stuck
  says: CUDA
  paste: |
    Failed to allocate device vector A (error code unknown error)!

- after: NVIDIA/gpu-operator#1374
  code: validator-stuck
  says: which init container
  paste: |
    NAME                                       READY   STATUS                  RESTARTS      AGE
    gpu-feature-discovery-a1b2c                0/1     Init:0/1                0             30m
    nvidia-container-toolkit-daemonset-d3f4g   1/1     Running                 0             30m
    nvidia-device-plugin-daemonset-h5j6k       0/1     Init:0/1                0             30m
    nvidia-operator-validator-l7m8n            0/1     Init:CrashLoopBackOff   8 (40s ago)   30m

- after: NVIDIA/gpu-operator#315
  code: toolkit-failed
  says: make-rshared
  paste: |
    Warning  Failed  10s (x4 over 1m)  kubelet  Error: failed to generate spec: path "/run/nvidia/validations" is mounted on "/run" but it is not a shared mount

- after: volcano-sh/volcano#4511
  code: gpus-in-use
  says: vgpu
  paste: |
    0/2 nodes are unavailable: 2 hami-vgpuDeviceSharing error.

- after: NVIDIA/gpu-operator#1518
  code: runtime-not-configured
  says: cannot start
  paste: |2
          /host from host-root (ro)
      toolkit-validation:
        Args:
          nvidia-validator
        State:          Waiting
          Reason:       CrashLoopBackOff
        Last State:     Terminated
          Reason:       StartError
          Message:      failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed
