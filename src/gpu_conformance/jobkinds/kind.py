"""What a kind of job is, and the parts from which each renders its manifest."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from gpu_conformance.errors import CannotRun
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.work import Submission

LIFETIME_SECONDS = 900
"""A pod ends by itself, so that even a run that was killed frees its GPUs."""


@dataclass(frozen=True)
class JobKind:
    """Its pods carry the label `WORK`, by which they are found. The job itself is its last manifest."""

    manifests: Callable[[Submission], list[Obj]]
    options: tuple[str, ...] = ()
    """The fields of `Work` that only some kinds can express."""
    controller: str = ""
    """The component that makes its pods, where that is not Kubernetes."""
    replaces_pods: bool = True
    is_replicated: bool = False
    """Its pods run until it is scaled or deleted."""
    surges: bool = False
    """During an update it may have more pods than it wants."""
    resized: Callable[[Submission, Obj], Obj] | None = None
    """The change of the job's spec that gives it the submission's number of pods."""
    updated: Callable[[Submission], Obj] | None = None
    """The one that gives it the submission's template."""
    suspension: tuple[str, ...] = ()
    """The path in its spec of the field that suspends it."""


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
    """With requests. Nothing fills those in from a template's limits, and controllers size a PodGroup by them."""
    leader, worker = (template_of(submission, is_leader=each) for each in (True, False))
    for container in [*leader["spec"]["containers"], *worker["spec"]["containers"]]:
        container["resources"]["requests"] = dict(container["resources"]["limits"])
    return leader, worker
