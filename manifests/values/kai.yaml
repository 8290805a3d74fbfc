# Helm values for KAI Scheduler on the local targets. The suite adds the registry and tag of the version under test.
global:
  gpuSharing: true
scheduler:
  args:
    schedule-period: 100ms
    v: "2"
