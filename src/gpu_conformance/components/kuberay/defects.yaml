# Failures that have been traced to this component. The fields are those of `Defect`, in model/defects.py.

- id: KUBERAY-SUSPENDED-RESERVES
  versions: [v1.7.0]
  checks: [JOB-012]
  form: volcano-ray
  cause: A suspended RayCluster keeps the `minResources` of its PodGroup, so Volcano goes on reserving them in its queue.
  signs:
    - {rule: is_running, text: 'native .* it has no pods'}
  reproduce: With `--batch-scheduler=volcano`, suspend a RayCluster that fills its queue, and submit a Volcano Job there.
  link: https://github.com/ray-project/kuberay/issues/4939
