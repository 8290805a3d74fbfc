"""Components that report the GPUs in use, and components that have queues."""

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
    """A case's queues and pods, to compare with the usage that a component reports."""

    context: CaseContext
    queues: tuple[Queue, ...]
    pods: tuple[tuple[Obj, Queue | None, float], ...]
    """Each pod comes with its queue and the GPUs that it holds once it is bound."""


class ReportsUsage(Scheduling):
    polls_usage: ClassVar[bool] = False
    """Whether the usage must be polled because no watched object has it, as with metrics."""

    @abc.abstractmethod
    def observe_usage(self, cluster: Cluster, usage: Usage) -> list[Observation]:
        """Reads the usage that the component reports, for the rule `reported-usage`."""


class Queues(ReportsUsage):
    queue_kinds: ClassVar[tuple[Kind, ...]]
    """The kinds that `queue_manifests` creates outside the case's namespace, in the order of their deletion."""
    caps_at_the_share: ClassVar[bool] = False
    """Whether a queue starts nothing beyond its fair share, even on a GPU that then stays idle."""
    parents_take_no_work: ClassVar[bool] = False
    """Whether a parent queue is an object of another kind than the queues that take work."""

    @abc.abstractmethod
    def queue_manifests(self, queue: Queue, context: CaseContext) -> list[Obj]:
        """Returns the queue and the objects that it needs. The queue's own objects must have its name."""

    @abc.abstractmethod
    def queue_errors(self, cache: Cache, queue: Queue, context: CaseContext) -> list[str]:
        """Returns the reasons why the queue does not take work yet."""

    @abc.abstractmethod
    def reported_usage(self, cache: Cache, queue: Queue, context: CaseContext) -> float | None:
        """Returns the GPUs that it charges to the queue, or None for a queue that has no status."""

    def queue_naming(self, submission: Submission, queue: Queue | None) -> Obj:
        """Returns the patch that moves a job to another queue, or out of its queue."""
        raise CannotRun(f"{self.name} does not say how a job names its queue")

    def fair_shares(self, gpus: float, claims: Sequence[QueueDemand]) -> list[range]:
        """Returns the one-GPU pods that each sibling queue may end up with. By default, shares round either way."""
        return [range(math.floor(share), math.ceil(share) + 1) for share in divide(gpus, claims)]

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
        """Returns topology objects, if it does not read node labels. `paths` has each node's domains, widest first."""
        return []


class Shards(Queues):
    @abc.abstractmethod
    def add_shard(self, scope: Scope, name: str) -> dict[str, str | None]:
        """Starts the shard's scheduler, and returns the labels that put a node into the shard."""


class Admission(Queues):
    @abc.abstractmethod
    def is_admitted(self, cache: Cache, submission: Submission) -> bool: ...

    @abc.abstractmethod
    def flavors_of(self, cache: Cache, submission: Submission) -> list[str]:
        """Returns the GPU flavors that the work was admitted to."""

    @abc.abstractmethod
    def join_group(self, submission: Submission, group: str, size: int) -> None:
        """Makes the work's pods members of a group that is admitted as one."""

    @abc.abstractmethod
    def has_elastic_jobs(self) -> bool: ...

    @abc.abstractmethod
    def require_integration(self, kind: Kind, *, is_on: bool = True) -> None:
        """Raises NotEnabled unless it manages this kind of job or, with `is_on=False`, leaves it alone."""

    def labelled_job(self, submission: Submission) -> Obj:
        """Returns the job as its user would write it, whether or not the component manages its kind."""
        return self.manifests(submission)[-1]

    def values_without(self, kind: Kind) -> Obj:
        """Returns the Helm values with which it leaves this kind of job alone."""
        raise CannotRun(f"{self.name} has no integrations to turn off")

    def add_admission_check(self, scope: Scope, queue: Queue) -> object:
        """Makes the queue ask an outside controller before it admits work. The check plays that controller."""
        raise CannotRun(f"{self.name} has no admission checks")


class TopologyAdmission(Admission):
    @abc.abstractmethod
    def add_flavor_without_topology(self, scope: Scope, queue: Queue, context: CaseContext) -> Obj:
        """Gives the queue a further flavor. Returns the missing topology, which has the flavor's name."""
