"""The job kinds that every cluster has."""

from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds.kind import LIFETIME_SECONDS, JobKind, job_object, template_of
from gpu_conformance.kube.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET, Obj
from gpu_conformance.model.work import WORK, Submission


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
