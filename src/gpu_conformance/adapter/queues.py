"""A component that keeps its own account of the GPUs in use, and one that has queues."""

import abc
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.shares import QueueDemand, divide
from gpu_conformance.model.violations import Observation
from gpu_conformance.model.work import CaseContext, Queue, Submission
from gpu_conformance.rules.usage import PodUsage, QueueUsageSeen


@dataclass(frozen=True)
class Usage:
    """A case's queues and pods, to compare a component's own account with."""

    context: CaseContext
    queues: tuple[Queue, ...]
    pods: tuple[tuple[Obj, Queue | None, float], ...]
    """Each with its queue, and the GPUs that it holds once it is bound."""


class ReportsUsage(Scheduling):
    polls_usage: ClassVar[bool] = False
    """Whether its account is outside the watched objects, as metrics are."""

    @abc.abstractmethod
    def observe_usage(self, cluster: Cluster, usage: Usage) -> list[Observation]:
        """Reads the component's own account, for the rule `reported-usage`."""


class Queues(ReportsUsage):
    queue_kinds: ClassVar[tuple[Kind, ...]]
    """Those that `queue_manifests` makes outside the case's namespace, in the order in which they can be deleted."""
    caps_at_the_share: ClassVar[bool] = False
    """Whether a queue starts nothing beyond its fair share, even on a GPU that then stays idle."""
    parents_take_no_work: ClassVar[bool] = False
    """Whether a parent queue is an object of another kind than the queues that take work."""

    @abc.abstractmethod
    def queue_manifests(self, queue: Queue, context: CaseContext) -> list[Obj]:
        """The queue and what it needs, the queue's own objects named after it."""

    @abc.abstractmethod
    def queue_errors(self, cache: Cache, queue: Queue, context: CaseContext) -> list[str]:
        """Why the queue does not take work yet."""

    @abc.abstractmethod
    def reported_usage(self, cache: Cache, queue: Queue, context: CaseContext) -> float | None:
        """The GPUs that it charges to the queue; None for a queue that has no status."""

    def queue_naming(self, submission: Submission, queue: Queue | None) -> Obj:
        """The patch by which a job names another queue, or none."""
        raise CannotRun(f"{self.name} does not say how a job names its queue")

    def fair_shares(self, gpus: float, claims: Sequence[QueueDemand]) -> list[range]:
        """How many pods of one GPU each of these sibling queues may have at rest. By default, either rounding."""
        return [range(math.floor(each), math.ceil(each) + 1) for each in divide(gpus, claims)]

    def is_charged_while_unbound(self, pod: Obj) -> bool:
        return False

    def observe_usage(self, cluster: Cluster, usage: Usage) -> list[Observation]:
        pods = [
            PodUsage(
                tuple(dict.fromkeys(ancestor.name for ancestor in queue.lineage)),
                gpus,
                must_count=bool(objects.node_of(pod)) and not objects.is_deleting(pod),
                may_count=bool(objects.node_of(pod)) or self.is_charged_while_unbound(pod),
            )
            for pod, queue, gpus in usage.pods
            if queue and not objects.is_finished(pod)
        ]
        reported = {queue.name: self.reported_usage(cluster.cache, queue, usage.context) for queue in usage.queues}
        return [QueueUsageSeen(reported, tuple(pods))]


class Domains(Queues):
    def domain_manifests(self, context: CaseContext, paths: Mapping[str, tuple[str, ...]]) -> list[Obj]:
        """For a component that does not read the nodes' labels. Each node has its domains, the widest first."""
        return []


class Shards(Queues):
    @abc.abstractmethod
    def add_shard(self, scope: Scope, name: str) -> dict[str, str | None]:
        """Starts its scheduler. Returns the labels that put a node into it."""


class Admission(Queues):
    @abc.abstractmethod
    def is_admitted(self, cache: Cache, submission: Submission) -> bool: ...

    @abc.abstractmethod
    def flavors_of(self, cache: Cache, submission: Submission) -> list[str]:
        """The GPU flavors that the work was admitted to."""

    @abc.abstractmethod
    def join_group(self, submission: Submission, group: str, size: int) -> None:
        """Makes the work's pods members of a group that is admitted as one."""

    @abc.abstractmethod
    def has_elastic_jobs(self) -> bool: ...

    @abc.abstractmethod
    def require_integration(self, kind: Kind, *, is_on: bool = True) -> None:
        """Raises NotEnabled unless it manages this kind of job or, with `is_on=False`, leaves it alone."""

    def labelled_job(self, submission: Submission) -> Obj:
        """The job as its user would write it, whether or not the component manages its kind."""
        return self.manifests(submission)[-1]

    def values_without(self, kind: Kind) -> Obj:
        """The Helm values with which it leaves this kind of job alone."""
        raise CannotRun(f"{self.name} has no integrations to turn off")

    def add_admission_check(self, scope: Scope, queue: Queue) -> object:
        """Makes the queue ask an outside controller before it admits work. The check plays that controller."""
        raise CannotRun(f"{self.name} has no admission checks")


class TopologyAdmission(Admission):
    @abc.abstractmethod
    def add_flavor_without_topology(self, scope: Scope, queue: Queue, context: CaseContext) -> Obj:
        """Gives the queue a further flavor. Returns the missing topology, which has the flavor's name."""
