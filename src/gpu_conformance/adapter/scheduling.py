"""A component that takes work, and the kinds of work that it may take."""

import abc
import functools
from typing import ClassVar

from gpu_conformance.adapter.component import Component, differences
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import known
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.features import Feature
from gpu_conformance.model.work import CaseContext, Submission


class Scheduling(Component):
    """The defaults are right for a kube-scheduler."""

    scheduler_name: ClassVar[str]

    def configure_pod(self, submission: Submission) -> None:
        """Adds to the pod template what hands it to this component."""
        submission.template["spec"]["schedulerName"] = self.scheduler_name

    def lacks_with(self, scheme: Scheme) -> dict[Feature, str]:
        """The features that it does not support with these devices, each with the reason. SCHEDULING is all of them."""
        return {}

    def manifests(self, submission: Submission) -> list[Obj]:
        """Of work that is not a gang."""
        return known.manifests(submission)

    def suspension(self, cache: Cache, submission: Submission, job: Obj, on: bool) -> list[tuple[Obj, Obj]]:
        """The objects by which a user suspends or resumes the job, each with its patch."""
        if not (path := known.kind_of(submission.work).suspension):
            raise BadInput(f"a {submission.work.kind} cannot be suspended")
        return [
            (job, functools.reduce(lambda inner, key: {key: inner}, reversed(("spec", *path[:-1])), {path[-1]: on}))
        ]

    def placement(self, cache: Cache, pod: Obj) -> str:
        """The node that it has chosen for the pod, bound yet or not; the empty string while it has chosen none."""
        return objects.node_of(pod)

    def refusal(self, cache: Cache, submission: Submission, pods: list[Obj]) -> str:
        """Why the work, or a pod of it, waits; the empty string while the component has not said so."""
        for pod in pods:
            scheduled = objects.condition(pod, "PodScheduled")
            # The DRA allocator reports a claim for more than 32 devices as an error.
            is_no = scheduled.get("reason") == "Unschedulable" or "exceeds the claim limit" in scheduled.get(
                "message", ""
            )
            if is_no and not self.placement(cache, pod):
                return objects.condition_text(scheduled)
        return ""

    def metadata_errors(self, cache: Cache, submission: Submission, pod: Obj) -> list[str]:
        """What is missing or untrue in what the component wrote about a running pod."""
        return [
            *differences("schedulerName", pod["spec"].get("schedulerName"), self.scheduler_name),
            *differences("condition PodScheduled", objects.condition(pod, "PodScheduled").get("status"), "True"),
        ]

    def status_errors(self, cache: Cache, submission: Submission, pods: list[Obj]) -> list[str]:
        """Where the status and conditions that it keeps about the work disagree with the pods."""
        return [
            f"{objects.title(pod)} says {claim}, and is unbound"
            for pod in pods
            for claim, is_made in (
                ("Running", objects.phase(pod) == "Running"),
                ("PodScheduled=True", objects.is_true(pod, "PodScheduled")),
            )
            if is_made and not objects.node_of(pod)
        ]

    def records(self, cache: Cache, submission: Submission) -> list[Obj]:
        """The objects that the component has made about this work."""
        found = [each for kind in self.kinds if kind.namespaced for each in cache.items(kind, submission.namespace)]
        return [each for each in found if f"{submission.name}-" in f"{objects.name(each)}-"]

    def cycles(self, cluster: Cluster) -> int | None:
        """How many scheduling cycles it has finished; None where it publishes no such count."""
        return None

    def is_outdated(self, cache: Cache, submission: Submission, rejection: str) -> bool:
        """Whether a webhook has rejected the work over something that is no longer so."""
        return False

    def trigger_requeue(self, scope: Scope) -> None:
        """Called when GPUs have been freed, for a scheduler that can miss that."""

    def await_release(self, scope: Scope) -> None:
        """Called when a case's pods have gone, to wait until the scheduler has heard of that."""

    def warm_up(self, scope: Scope, submission: Submission) -> None:
        """Waits out whatever is still settling after the install, once a probe pod has run."""


class Gangs(Scheduling):
    groups_are_quicker: ClassVar[bool] = False
    """Whether it starts a pod sooner as a gang of one."""
    needs_pod_groups: ClassVar[bool] = False
    """Whether a job controller must be set to make its groups."""
    finds_kinds_slowly: ClassVar[bool] = False
    """Whether it may take minutes to notice a new kind of job, unless it is restarted."""

    @abc.abstractmethod
    def gang_manifests(self, submission: Submission) -> list[Obj]:
        """Raises CannotRun for a job kind that it cannot make a gang."""

    def companions(self, submission: Submission) -> list[Obj]:
        """Objects that the component makes for this work, and that its user must delete with it."""
        return []


class Sharing(Scheduling):
    sharing: ClassVar[Scheme]
    """How pods ask it for parts of a card."""


class NamespaceQuotas(Sharing):
    @abc.abstractmethod
    def limit_namespace(self, scope: Scope, memory: int) -> None:
        """Gives the case's namespace a ResourceQuota of this many MiB of GPU memory, and waits until that is known."""


class Webhook(Scheduling):
    @abc.abstractmethod
    def invalid_object(self, context: CaseContext) -> Obj:
        """An object that passes its schema and that the component's webhook must refuse."""
