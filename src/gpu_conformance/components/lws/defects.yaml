# Failures that have been traced to this component. The fields are those of `Defect`, in model/defects.py.
# In a sign, every key other than `rule`, `subject` and `steps` is a fact that the violation must have.

- id: LWS-NO-PRIORITY
  versions: [v0.10.0]
  checks: [JOB-004]
  form: volcano-lws
  cause: The PodGroup that it makes for Volcano lacks its pods' priority class, so the job preempts nothing.
  severity: stops-scheduling
  affects: LeaderWorkerSets that must preempt under Volcano
  workaround: Set `priorityClassName` on its PodGroups yourself.
  signs:
    - {rule: is_running, reason: Insufficient nvidia.com/gpu}
  reproduce: With Volcano as its scheduler provider, submit a LeaderWorkerSet of high priority to a node full of lower-priority work.
