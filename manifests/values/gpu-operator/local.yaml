# What gpu-operator needs on a local cluster, in every configuration. The suite adds the version under test.
# The operator is real. Everything that it rolls out to the nodes runs the fake GPU image.
operator:
  repository: nvcr.io/nvidia
  image: gpu-operator
  # Fake GPUs need no container runtime of their own.
  runtimeClass: runc
daemonsets:
  # The second is the taint that checks put on a node. It is meant for their pods, and must leave the node its GPUs.
  tolerations: &tolerations
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: gpu-conformance.io/fault, operator: Exists}
cdi: {enabled: false}
validator: &fake {repository: gpu-conformance.invalid, image: fake-gpu, version: "1"}
driver:
  <<: *fake
  version: 1.0.0
  manager: *fake
  rdma: {enabled: false}
  startupProbe: {initialDelaySeconds: 1, periodSeconds: 1}
toolkit: *fake
devicePlugin: *fake
gfd: *fake
dcgmExporter: *fake
# Nothing simulates these, the driver's `rdma`, or NFD's `gc`.
migManager: &off {enabled: false}
dcgm: *off
gdrcopy: *off
gds: *off
nodeStatusExporter: *off
# The operator finds the GPU nodes by NFD's labels.
nfd: {enabled: true}
node-feature-discovery:
  image: {repository: gpu-conformance.invalid/fake-gpu, tag: "1"}
  gc: {enable: false}
  worker:
    tolerations: *tolerations
    securityContext: &nobody {runAsUser: 65534}
  master:
    securityContext: *nobody
