# Failures that have been traced to this component. The fields are those of `Defect`, in model/defects.py.
# In a sign, every key other than `rule`, `subject` and `steps` is a fact that the violation must have.

- id: KUBERAY-SUSPENDED-RESERVES
  versions: [v1.7.0]
  fixed_in: v1.8.0
  checks: [JOB-012]
  form: volcano-ray
  cause: A suspended RayCluster keeps the `minResources` of its PodGroup, so Volcano goes on reserving them in its queue.
  severity: leaks-or-over-commits
  affects: suspended RayClusters under Volcano
  workaround: Delete the RayCluster instead of suspending it.
  signs:
    - {rule: is_running, kind: native, states: ^$}
  reproduce: With `--batch-scheduler=volcano`, suspend a RayCluster that fills its queue, and submit a Volcano Job there.
  link: https://github.com/ray-project/kuberay/issues/4939

- id: KUBERAY-LOST-WORKERS
  versions: [v1.7.0, v1.8.0]
  checks: [JOB-013, JOB-018]
  form: kueue-ray
  cause: >-
    A cluster that is suspended just after it has made workers goes on expecting those, and makes no new ones when it is
    resumed. Kueue does that to a cluster that is scaled.
  severity: stops-scheduling
  affects: RayClusters that are scaled under Kueue
  workaround: Restart the operator when a resumed cluster gets no workers.
  signs:
    - {rule: runs, names: -head-\S+$, states: Running$}
  reproduce: Under Kueue, add workers to a running RayCluster. The operator logs `NotSatisfiedGroupExpectations`.
  race: true
