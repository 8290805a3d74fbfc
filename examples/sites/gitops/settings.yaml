# The only file that the suite adds to this repository.
platform: eks
components:
  kueue:
    values_files: [apps/kueue.yaml]
pool:
  nodes:
    - &gpu-node
      instance_type: p5.48xlarge
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    - *gpu-node
    - *gpu-node
site:
  queues: [apps/queues.yaml]
  jobs:
    - apps/workloads.yaml
    - {chart: charts/training, values_files: [teams/research/pretrain.yaml], name: pretrain, namespace: research}
  existing:
    claims: [research/datasets]
    service_accounts: [product/models]
