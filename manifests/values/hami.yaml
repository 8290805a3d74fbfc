# Helm values for HAMi on the local targets. The suite adds the tag of the version under test.
scheduler:
  # With one replica, a lease only adds 20 s to each restart.
  leaderElect: false
  kubeScheduler:
    # The cluster's own release, which its nodes already have.
    image: {registry: registry.k8s.io, repository: kube-scheduler}
    extraNewArgs: [--config=/config/config.yaml, -v=2]
  extender:
    extraArgs: [--kube-qps=200, --kube-burst=400, -v=2]
# The real device plugin and monitor need NVML. Their DaemonSet rolls out with the fake GPU image in it.
devicePlugin:
  image: &fake {registry: gpu-conformance.invalid, repository: fake-gpu, tag: "1"}
  monitor:
    image: *fake
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: gpu-conformance.io/fault, operator: Exists}
