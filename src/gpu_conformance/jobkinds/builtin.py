"""The job kinds that every cluster has."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from gpu_conformance.errors import BadInput
from gpu_conformance.kube.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET, Kind, Obj
from gpu_conformance.model.work import WORK, Submission, Work
from gpu_conformance.text import nearest

LIFETIME_SECONDS = 900
"""A pod ends by itself, so that even a run that was killed frees its GPUs."""


@dataclass(frozen=True)
class JobKind:
    """Its pods carry the label `WORK`, by which they are found. Its minimum is all of them for a gang, or else one."""

    manifests: Callable[[Submission], list[Obj]]
    replaces_pods: bool = True
    is_replicated: bool = False
    """Its pods run until it is scaled or deleted."""
    surges: bool = False
    """During an update it may have more pods than it wants."""

    def scaled(self, work: Work, template: Obj | None = None) -> Obj:
        """The patch that gives it the work's size, and perhaps a new template."""
        if work.elastic and not template:
            return {"spec": {"parallelism": work.pods}}
        if not self.is_replicated:
            raise BadInput("only a deployment or a statefulset can be scaled or updated; an elastic job can be scaled")
        return {"spec": {"replicas": work.pods} | ({"template": template} if template else {})}


def pods(submission: Submission) -> list[Obj]:
    made = []
    for index in range(submission.work.pods):
        template = copy.deepcopy(submission.template)
        if submission.work.claims:
            claim = {"claimName": submission.work.claims[index]}
            template["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": claim}]
        name = f"{submission.name}-{index}"
        made.append(POD.new(name, submission.namespace, **template["metadata"], spec=template["spec"]))
    return made


def job(submission: Submission) -> list[Obj]:
    count = submission.work.pods
    # An evicted pod is replaced, and a pod that fails by itself is not.
    spec = {"parallelism": count, "backoffLimit": 0 if submission.work.exit_code else 6}
    spec |= {} if submission.work.elastic else {"completions": count}  # that would cap its size
    return _controller(JOB, submission, spec | {"activeDeadlineSeconds": LIFETIME_SECONDS})


def _deployment(submission: Submission) -> list[Obj]:
    return _controller(DEPLOYMENT, submission, _replicas(submission))


def _stateful_set(submission: Submission) -> list[Obj]:
    spec = _replicas(submission) | {"serviceName": submission.name, "podManagementPolicy": "Parallel"}
    return _controller(STATEFUL_SET, submission, spec)


def _replicas(submission: Submission) -> Obj:
    return {"replicas": submission.work.pods, "selector": {"matchLabels": {WORK: submission.name}}}


def _controller(kind: Kind, submission: Submission, spec: Obj) -> list[Obj]:
    labels = dict(submission.template["metadata"]["labels"])
    metadata = {"labels": labels, "annotations": dict(submission.work.annotations)}
    return [kind.new(submission.name, submission.namespace, **metadata, spec=spec | {"template": submission.template})]


KINDS = {
    "pod": JobKind(pods, replaces_pods=False),
    "job": JobKind(job),
    "native": JobKind(job),  # unless the component has a kind of its own
    "deployment": JobKind(_deployment, is_replicated=True, surges=True),
    "statefulset": JobKind(_stateful_set, is_replicated=True),
}


def kind_of(work: Work) -> JobKind:
    if work.kind not in KINDS:
        raise BadInput(f"Work: unknown kind {work.kind!r}; {nearest(str(work.kind).lower(), KINDS)}")
    if work.claims and work.kind != "pod":
        raise BadInput(f"Work: a {work.kind} has one template, so its pods cannot have a claim each")
    if work.elastic and KINDS[work.kind].manifests is not job:
        raise BadInput("Work: only a job can be elastic")
    return KINDS[work.kind]


def manifests(submission: Submission) -> list[Obj]:
    return kind_of(submission.work).manifests(submission)
