"""The interface of a job kind, and shared functions that render its manifests."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from gpu_conformance.errors import CannotRun
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.work import Submission

LIFETIME_SECONDS = 900
"""A test pod exits after this long, so that even a run that was killed frees its GPUs."""


@dataclass(frozen=True)
class JobKind:
    """A kind of workload. Its pods are found by the label `WORK`, and the job itself is the last of its manifests."""

    manifests: Callable[[Submission], list[Obj]]
    options: tuple[str, ...] = ()
    """The fields of `Work` that only some kinds can express."""
    controller: str = ""
    """The component that creates the pods, if that is not Kubernetes."""
    replaces_pods: bool = True
    is_replicated: bool = False
    """Whether the pods run until the job is scaled or deleted."""
    surges: bool = False
    """Whether the job may have extra pods during an update."""
    resized: Callable[[Submission, Obj], Obj] | None = None
    """Returns the patch to the job's spec that sets the submission's number of pods."""
    updated: Callable[[Submission], Obj] | None = None
    """Returns the patch to the job's spec that sets the submission's pod template."""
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
    """Returns both templates, with requests: controllers size a PodGroup by them, and templates get no defaults."""
    leader, worker = template_of(submission, is_leader=True), template_of(submission, is_leader=False)
    for container in [*leader["spec"]["containers"], *worker["spec"]["containers"]]:
        container["resources"]["requests"] = dict(container["resources"]["limits"])
    return leader, worker
