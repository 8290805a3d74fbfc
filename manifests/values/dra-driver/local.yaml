# Only the kubelet plugin for GPUs runs. Compute domains need NVLink hardware.
gpuResourcesEnabledOverride: true
resources:
  computeDomains: {enabled: false}
# A fake card has no libraries for the runtime's hook to link.
nvidiaCDIHookPath: /bin/true
kubeletPlugin:
  affinity: null
  tolerations: [{operator: Exists}]
  containers:
    gpus: {healthcheckPort: -1}
