"""The job kinds that need a controller of their own. The first pod of each is its leader, head or launcher."""

from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds.builtin import LIFETIME_SECONDS, JobKind, job_object, leader_and_worker
from gpu_conformance.kube.kinds import Obj, define
from gpu_conformance.model.work import Submission

JOB_SET = define("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
LEADER_WORKER_SET = define("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")
RAY_CLUSTER = define("ray.io/v1", "RayCluster", "rayclusters")
MPI_JOB = define("kubeflow.org/v2beta1", "MPIJob", "mpijobs")
RAY_JOB = define("ray.io/v1", "RayJob", "rayjobs")
PYTORCH_JOB = define("kubeflow.org/v1", "PyTorchJob", "pytorchjobs")
_TRAINER = "trainer.kubeflow.org/v1alpha1"
TRAIN_JOB = define(_TRAINER, "TrainJob", "trainjobs")
TRAINING_RUNTIME = define(_TRAINER, "TrainingRuntime", "trainingruntimes")
CLUSTER_TRAINING_RUNTIME = define(_TRAINER, "ClusterTrainingRuntime", "clustertrainingruntimes", namespaced=False)
TRAINING_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
RUNTIME_NOT_SEEN = "must be created before the TrainJob"
"""Trainer's webhook says this until its cache has a new runtime."""


def _job_set(submission: Submission) -> list[Obj]:
    """Returns a JobSet. The leader has its own Job only if it differs from a worker. A lost pod restarts all Jobs."""
    work, (leader, worker) = submission.work, leader_and_worker(submission)

    def job(name: str, template: Obj, pods: int, completions: int) -> Obj:
        spec = {"parallelism": pods, "completions": completions, "backoffLimit": 0, "template": template}
        return {"name": name, "template": {"spec": spec | {"activeDeadlineSeconds": LIFETIME_SECONDS}}}

    leaders = int(work.in_stages or work.leader_gpus is not None)
    workers = job("workers", worker, work.pods - leaders, (work.completions or work.pods) - leaders)
    workers |= {"dependsOn": [{"name": "leader", "status": "Ready"}]} if work.in_stages else {}
    jobs = [job("leader", leader, 1, 1)] if leaders else []
    if work.pods > leaders:
        jobs.append(workers)
    policy = {"maxRestarts": 0 if work.exit_code else 3}
    return job_object(JOB_SET, submission, {"replicatedJobs": jobs, "failurePolicy": policy, "suspend": work.suspended})


def _leader_worker_set(submission: Submission) -> list[Obj]:
    work, spec = submission.work, _group_templates(submission)
    spec["leaderWorkerTemplate"]["size"] = work.pods
    spec |= {"replicas": 1, "startupPolicy": "LeaderReady" if work.in_stages else "LeaderCreated"}
    return job_object(LEADER_WORKER_SET, submission, spec)


def _group_templates(submission: Submission) -> Obj:
    leader, worker = leader_and_worker(submission)
    return {"leaderWorkerTemplate": {"leaderTemplate": leader, "workerTemplate": worker}}


def _groups(submission: Submission, job: Obj) -> Obj:
    pods, size = submission.work.pods, job["spec"]["leaderWorkerTemplate"]["size"]
    groups, rest = divmod(pods, size)
    if rest:
        raise BadInput(f"this LeaderWorkerSet scales in groups of {size}, so it cannot have {pods} pods")
    return {"replicas": groups}


def _ray(submission: Submission) -> list[Obj]:
    head = {"rayStartParams": {}, "template": leader_and_worker(submission)[0]}
    spec = {"headGroupSpec": head, "suspend": submission.work.suspended} | _worker_groups(submission, {"spec": {}})
    (cluster,) = job_object(RAY_CLUSTER, submission, spec)
    cluster["metadata"]["annotations"]["ray.io/overwrite-container-cmd"] = "true"
    return [cluster]


def _worker_groups(submission: Submission, job: Obj) -> Obj:
    counts = dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), _workers(submission))
    new = {"groupName": "workers", "rayStartParams": {}, "template": leader_and_worker(submission)[1]}
    groups = job["spec"].get("workerGroupSpecs") or ([new] if _workers(submission) else [])
    return {"workerGroupSpecs": [group | counts for group in groups]}


def _mpi(submission: Submission) -> list[Obj]:
    work, (launcher, worker) = submission.work, leader_and_worker(submission)
    replicas = {"Launcher": {"replicas": 1, "restartPolicy": "Never", "template": launcher}}
    if _workers(submission):
        replicas["Worker"] = {"replicas": _workers(submission), "restartPolicy": "Never", "template": worker}
    policy: Obj = {"cleanPodPolicy": "Running", "activeDeadlineSeconds": LIFETIME_SECONDS, "suspend": work.suspended}
    policy |= {"schedulingPolicy": {"minAvailable": work.minimum}} if work.minimum else {}
    order = "WaitForWorkersReady" if work.in_stages else "AtStartup"
    spec = {"mpiReplicaSpecs": replicas, "runPolicy": policy, "launcherCreationPolicy": order}
    return job_object(MPI_JOB, submission, spec)


def _mpi_size(submission: Submission, _: Obj) -> Obj:
    return {"mpiReplicaSpecs": {"Worker": {"replicas": _workers(submission)}}}


def _pytorch(submission: Submission) -> list[Obj]:
    """It has no master, because workers that have one get an init container that needs the cluster's DNS."""
    work, template = submission.work, _with_main_container(submission, "pytorch")
    replicas = {"Worker": {"replicas": work.pods, "restartPolicy": "Never", "template": template}}
    policy = {"activeDeadlineSeconds": LIFETIME_SECONDS, "suspend": work.suspended}
    return job_object(PYTORCH_JOB, submission, {"pytorchReplicaSpecs": replicas, "runPolicy": policy})


def _train_job(submission: Submission) -> list[Obj]:
    work, spec = submission.work, {"template": _with_main_container(submission, "node")}
    job = {
        "metadata": {"labels": {TRAINING_STEP: "trainer"}},
        "spec": spec | {"activeDeadlineSeconds": LIFETIME_SECONDS},
    }
    template = {"spec": {"replicatedJobs": [{"name": "node", "template": job}]}}
    runtime = {"mlPolicy": {"numNodes": work.pods}, "template": template}
    own = {"runtimeRef": {"kind": TRAINING_RUNTIME.name, "name": submission.name}, "suspend": work.suspended}
    return [*job_object(TRAINING_RUNTIME, submission, runtime), *job_object(TRAIN_JOB, submission, own)]


def _with_main_container(submission: Submission, name: str) -> Obj:
    template = leader_and_worker(submission)[1]
    template["spec"]["containers"][0]["name"] = name
    return template


def _workers(submission: Submission) -> int:
    if not submission.work.pods:
        raise BadInput(f"a job of the kind {submission.work.kind} needs at least one pod")
    return submission.work.pods - 1


_LEADER, _SUSPEND = ("leader_gpus", "in_stages"), ("suspend",)
KINDS = {
    "jobset": JobKind(_job_set, (*_LEADER, "completions", "suspended"), "jobset", suspension=_SUSPEND),
    "lws": JobKind(_leader_worker_set, _LEADER, "lws", is_replicated=True, resized=_groups, updated=_group_templates),
    "ray": JobKind(
        _ray, ("leader_gpus", "suspended"), "kuberay", is_replicated=True, resized=_worker_groups, suspension=_SUSPEND
    ),
    "mpi": JobKind(
        _mpi, (*_LEADER, "suspended", "minimum"), "mpi-operator", resized=_mpi_size, suspension=("runPolicy", "suspend")
    ),
    "pytorch": JobKind(_pytorch, ("suspended",), "training-operator", suspension=("runPolicy", "suspend")),
    "trainjob": JobKind(_train_job, ("suspended",), "trainer", suspension=_SUSPEND),
}
