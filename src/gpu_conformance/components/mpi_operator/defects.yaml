# Failures that have been traced to this component. The fields are those of `Defect`, in model/defects.py.
# In a sign, every key other than `rule`, `subject` and `steps` is a fact that the violation must have.

- id: MPI-STAGES-WHEN-RESUMED
  versions: [v0.8.2]
  checks: [CONTROLLER-003]
  cause: A job that is created suspended gets its launcher at once, so on resuming the launcher does not wait for the workers.
  severity: loses-work
  affects: suspended MPIJobs with `WaitForWorkersReady`
  workaround: Let the launcher's command wait for the workers.
  signs:
    - {rule: has_pods, names: launcher}
  reproduce: "Create a suspended MPIJob with `launcherCreationPolicy: WaitForWorkersReady` on a full cluster, and resume it."
  link: https://github.com/kubeflow/mpi-operator/pull/868

- id: MPI-NEVER-RESUMES
  versions: [v0.8.2]
  checks: [CONTROLLER-004, JOB-012]
  cause: Its published role may not update `jobs/status`, so a launcher that has run and was suspended never starts again.
  severity: loses-work
  affects: MPIJobs that are suspended while they run
  workaround: Let its ClusterRole update `jobs/status`.
  signs:
    - {rule: is_running, names: '^(?!.*launcher).*worker'}
    - {rule: is_refused, names: '^(?!.*launcher).*worker'}
    - {rule: whole-gang, names: '^(?!.*launcher)'}
  reproduce: Suspend a running MPIJob and resume it. The operator logs that it cannot update `jobs/status`.

- id: MPI-NEVER-READMITTED
  versions: [v0.8.2]
  checks: [JOB-005, JOB-013]
  form: kueue-mpi
  cause: Kueue suspends a job to preempt or resize it, so because of MPI-NEVER-RESUMES its workers then run with no launcher.
  severity: loses-work
  affects: MPIJobs under Kueue
  workaround: Do not let Kueue preempt MPIJobs, or let the operator's ClusterRole update `jobs/status`.
  signs:
    - {rule: is_running, names: '^(?!.*launcher).*worker'}
    - {rule: runs, names: '^(?!.*launcher).*worker'}
    - {rule: whole-gang, names: '^(?!.*launcher)'}
  reproduce: Under Kueue, preempt a running MPIJob, and then make room for it.

- id: MPI-STAGES-IN-A-GANG
  versions: [v0.8.2]
  checks: [JOB-011]
  form: volcano-mpi
  cause: Its PodGroup's minimum counts a launcher that is made only once the workers run, so they never do.
  severity: stops-scheduling
  affects: MPIJobs with `WaitForWorkersReady` under Volcano
  workaround: Set `schedulingPolicy.minAvailable` to the number of workers.
  signs:
    - {rule: is_running, reason: '2 Pending, 3 minAvailable'}
  reproduce: "With `--gang-scheduling=volcano`, submit an MPIJob with `launcherCreationPolicy: WaitForWorkersReady`."
