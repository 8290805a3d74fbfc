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
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.features import Feature
from gpu_conformance.model.work import CaseContext, Submission

BATCH_FEATURES = frozenset(
    {Feature.CHART, Feature.SCHEDULING, Feature.MIXED_NODES, Feature.PREEMPTION, Feature.WEBHOOK, Feature.SITE}
    | {Feature.GANG, Feature.JOB_KINDS, Feature.DOMAINS}
    | {Feature.QUOTA, Feature.RECLAIM, Feature.QUEUE_TREES, Feature.QUEUE_WEIGHTS}
)
"""The features that KAI, Kueue and Volcano all have."""


class Scheduling(Component):
    """The defaults are right for a kube-scheduler."""

    scheduler_name: ClassVar[str]
    kinds_of_users: ClassVar[tuple[Kind, ...]] = ()
    """Those of its namespaced `kinds` that it never creates for work."""

    def configure_pod(self, submission: Submission) -> None:
        """Changes the pod template so that this component handles its pods."""
        submission.template["spec"]["schedulerName"] = self.scheduler_name

    def lacks_with(self, scheme: Scheme) -> dict[Feature, str]:
        """Returns the features that it lacks with these devices, each with the reason. SCHEDULING means all."""
        return {}

    def manifests(self, submission: Submission) -> list[Obj]:
        """Returns the objects for work that is not a gang."""
        return known.manifests(submission)

    def suspension(self, cache: Cache, submission: Submission, job: Obj, on: bool) -> list[tuple[Obj, Obj]]:
        """Returns the objects through which a user suspends or resumes the job, each with its patch."""
        if not (path := known.kind_of(submission.work).suspension):
            raise BadInput(f"a {submission.work.kind} cannot be suspended")
        patch: Obj = {path[-1]: on}
        return [(job, functools.reduce(lambda inner, parent: {parent: inner}, reversed(("spec", *path[:-1])), patch))]

    def placement(self, cache: Cache, pod: Obj) -> str:
        """Returns the node that it has chosen for the pod, bound yet or not, or the empty string."""
        return objects.node_of(pod)

    def refusal(self, cache: Cache, submission: Submission, pods: list[Obj]) -> str:
        """Returns the component's reason why the work or one of its pods waits, or the empty string."""
        for pod in pods:
            scheduled = objects.condition(pod, "PodScheduled")
            # The DRA allocator reports a claim for more than 32 devices as an error.
            is_too_large = "exceeds the claim limit" in scheduled.get("message", "")
            if (scheduled.get("reason") == "Unschedulable" or is_too_large) and not self.placement(cache, pod):
                return objects.condition_text(scheduled)
        return ""

    def metadata_errors(self, cache: Cache, submission: Submission, pod: Obj) -> list[str]:
        """Returns what is missing or wrong in what the component wrote about a running pod."""
        return [
            *differences("schedulerName", pod["spec"].get("schedulerName"), self.scheduler_name),
            *differences("condition PodScheduled", objects.condition(pod, "PodScheduled").get("status"), "True"),
        ]

    def status_errors(self, cache: Cache, submission: Submission, pods: list[Obj]) -> list[str]:
        """Returns the ways in which its status and conditions for the work disagree with the pods."""
        errors = []
        for pod in [pod for pod in pods if not objects.node_of(pod)]:
            if objects.phase(pod) == "Running":
                errors.append(f"{objects.title(pod)} says Running, and is unbound")
            if objects.is_true(pod, "PodScheduled"):
                errors.append(f"{objects.title(pod)} says PodScheduled=True, and is unbound")
        return errors

    def records(self, cache: Cache, submission: Submission) -> list[Obj]:
        """Returns the objects that the component has created for this work."""
        kinds = [kind for kind in self.kinds if kind.namespaced and kind not in self.kinds_of_users]
        found = [obj for kind in kinds for obj in cache.items(kind, submission.namespace)]
        return [obj for obj in found if f"{submission.name}-" in f"{objects.name(obj)}-"]

    def pods_in(self, record: Obj, pods: list[Obj]) -> list[Obj]:
        """Returns the pods whose group or Workload this object is."""
        return []

    def cycles(self, cluster: Cluster) -> int | None:
        """Returns the number of scheduling cycles that it has finished, or None if it publishes no such count."""
        return None

    def is_outdated(self, cache: Cache, submission: Submission, rejection: str) -> bool:
        """Whether a webhook rejected the work because of a state that has changed since."""
        return False

    def trigger_requeue(self, scope: Scope) -> None:
        """Makes the scheduler retry waiting pods after GPUs are freed, if it can miss that event."""

    def await_release(self, scope: Scope) -> None:
        """Waits until the scheduler has noticed that a case's pods are gone."""

    def warm_up(self, scope: Scope, submission: Submission) -> None:
        """Waits for whatever is still starting after the install. It is called once a probe pod has run."""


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
        """Returns the objects that the component creates for this work, and that its user must delete with it."""
        return []


class Sharing(Scheduling):
    sharing: ClassVar[Scheme]
    """The way in which pods ask it for parts of a card."""

    def before_sharing(self, cluster: Cluster) -> None:
        """Gives a local cluster what the component's guide to sharing asks for."""


class NamespaceQuotas(Sharing):
    @abc.abstractmethod
    def limit_namespace(self, scope: Scope, memory: int) -> None:
        """Gives the case's namespace a ResourceQuota of this many MiB of GPU memory, and waits until that is known."""


class Webhook(Scheduling):
    @abc.abstractmethod
    def invalid_object(self, context: CaseContext) -> Obj:
        """Returns an object that passes its schema and that the component's webhook must refuse."""
