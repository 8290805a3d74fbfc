"""How a job kind is described, and the kinds that every cluster has."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.kube.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET, Kind, Obj
from gpu_conformance.model.work import WORK, Submission

LIFETIME_SECONDS = 900
"""A test pod exits after this long, so that even a run that was killed frees its GPUs."""


@dataclass(frozen=True)
class JobKind:
    """A kind of workload. Its pods are found by the label `WORK`, and the job itself is the last of its manifests."""

    manifests: Callable[[Submission], list[Obj]]
    options: tuple[str, ...] = ()  # fields of `Work` that only some kinds can express
    controller: str = ""  # the component that creates the pods, if not Kubernetes
    replaces_pods: bool = True
    is_replicated: bool = False  # the pods run until the job is scaled or deleted
    surges: bool = False  # the job may have extra pods during an update
    resized: Callable[[Submission, Obj], Obj] | None = None
    """Returns the patch to the job's spec that sets the submission's number of pods."""
    updated: Callable[[Submission], Obj] | None = None
    """Returns the patch to the job's spec that sets the submission's pod template."""
    suspension: tuple[str, ...] = ()  # the path of the spec's field that suspends the job


def job_object(kind: Kind, submission: Submission, spec: Obj) -> list[Obj]:
    labels = dict(submission.template["metadata"]["labels"])
    metadata = {"labels": labels, "annotations": dict(submission.work.annotations)}
    return [kind.new(submission.name, submission.namespace, **metadata, spec=spec)]


def template_of(submission: Submission, *, is_leader: bool) -> Obj:
    template, gpus = copy.deepcopy(submission.template), submission.work.leader_gpus
    if is_leader and gpus is not None:
        if "resourceClaims" in template["spec"]:
            raise CannotRun("the pods of a job share one claim template, so Work cannot have leader_gpus with dra")
        limits = template["spec"]["containers"][0]["resources"]["limits"]
        limits.pop(submission.context.resource, None)
        limits |= {submission.context.resource: str(gpus)} if gpus else {}
    return template


def leader_and_worker(submission: Submission) -> tuple[Obj, Obj]:
    """Returns both templates, with requests: controllers size a PodGroup by them, and templates get no defaults."""
    leader, worker = template_of(submission, is_leader=True), template_of(submission, is_leader=False)
    for container in [*leader["spec"]["containers"], *worker["spec"]["containers"]]:
        container["resources"]["requests"] = dict(container["resources"]["limits"])
    return leader, worker


def pods(submission: Submission) -> list[Obj]:
    made = []
    for index in range(submission.work.pods):
        template = template_of(submission, is_leader=not index)
        if submission.work.claims:
            claim = {"claimName": submission.work.claims[index]}
            template["spec"].setdefault("volumes", []).append({"name": "data", "persistentVolumeClaim": claim})
        name = f"{submission.name}-{index}"
        made.append(POD.new(name, submission.namespace, **template["metadata"], spec=template["spec"]))
    return made


def job(submission: Submission) -> list[Obj]:
    work = submission.work
    # An evicted pod is replaced, and a pod that fails by itself is not.
    spec: Obj = {"parallelism": work.pods, "backoffLimit": 0 if work.exit_code else 6, "suspend": work.suspended}
    spec |= {} if work.elastic else {"completions": work.completions or work.pods}  # that would cap its size
    return job_object(JOB, submission, spec | {"activeDeadlineSeconds": LIFETIME_SECONDS, **_template(submission)})


def _parallelism(submission: Submission, _: Obj) -> Obj:
    if not submission.work.elastic:
        raise BadInput("only an elastic job can be scaled")
    return {"parallelism": submission.work.pods}


def _deployment(submission: Submission) -> list[Obj]:
    return job_object(DEPLOYMENT, submission, _replicated(submission))


def _stateful_set(submission: Submission) -> list[Obj]:
    spec = _replicated(submission) | {"serviceName": submission.name, "podManagementPolicy": "Parallel"}
    return job_object(STATEFUL_SET, submission, spec)


def _replicated(submission: Submission) -> Obj:
    return _replicas(submission, {}) | _template(submission) | {"selector": {"matchLabels": {WORK: submission.name}}}


def _replicas(submission: Submission, _: Obj) -> Obj:
    return {"replicas": submission.work.pods}


def _template(submission: Submission) -> Obj:
    return {"template": submission.template}


_JOB = JobKind(job, ("elastic", "completions", "suspended", "minimum"), resized=_parallelism, suspension=("suspend",))
KINDS = {
    "pod": JobKind(pods, ("claims", "leader_gpus", "minimum"), replaces_pods=False),
    "job": _JOB,
    "native": _JOB,  # unless the component has a kind of its own
    "deployment": JobKind(_deployment, is_replicated=True, surges=True, resized=_replicas, updated=_template),
    "statefulset": JobKind(_stateful_set, is_replicated=True, resized=_replicas, updated=_template),
}
