"""Queues that compete for the pool, and the share of each that the scheduler's documented rule gives."""

from collections.abc import Iterator

from gpu_conformance.adapter.queues import Queues
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.waits import Condition, no_errors
from gpu_conformance.model.features import Feature
from gpu_conformance.model.shares import QueueDemand
from gpu_conformance.model.violations import Problem
from gpu_conformance.model.work import Priority, Queue, Work
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload

_HEAVY = 1000


class Shares:
    """Shape the pool first, then make all the queues, and then their demand."""

    def __init__(self, scheduler: Scheduler) -> None:
        if not isinstance(component := scheduler.component, Queues):
            raise CannotRun(f"{component.name} has no queues")
        self._scheduler, self._component, self._pool = scheduler, component, scheduler.pool
        self._top: Queue | None = None
        self._queues: list[Queue] = []
        self._demand: dict[str, list[Workload]] = {}
        self._cache = scheduler.scope.cluster.cache

    def queue(self, weight: int, *, quota: int = 0, parent: Queue | None = None, is_parent: bool = False) -> Queue:
        if not self._top and self._component.has(Feature.NESTED_WEIGHTS):
            self._top = self._scheduler.queue(self._pool.gpus, is_parent=True)
        above, limit = parent or self._top, self._pool.gpus
        self._queues.append(self._scheduler.queue(quota, limit, weight=weight, parent=above, is_parent=is_parent))
        return self._queues[-1]

    def demand(self, queue: Queue, gpus: int) -> None:
        """Pods of one GPU, replaced when evicted. Each is a job: Volcano reclaims only up to a job's minimum."""
        if not self._demand:
            self._confine()
        work = Work(kind="deployment", queue=queue, priority=Priority.LOW)
        self._demand[queue.name] = [self._scheduler.submit(work) for _ in range(gpus)]

    def running(self, *queues: Queue) -> set[str]:
        """The names of their pods; by default, of all the queues'."""
        demands = [each for queue in queues or self._queues for each in self._demand.get(queue.name, ())]
        return {objects.name(pod) for each in demands for pod in each.running}

    def keep_their_pods(self, *queues: Queue) -> Condition:
        """The very pods that run now still run."""
        now = self.running(*queues)

        def evicted() -> list[str]:
            return [f"pod {name} was evicted" for name in sorted(now - self.running(*queues))]

        return no_errors("the queues keep their running pods", self._cache, evicted).named("keep_their_pods")

    @property
    def are_fair(self) -> Condition:
        def faults() -> list[str]:
            return list(self._faults(self._top, self._pool.gpus))

        fair = no_errors("each queue has its fair share", self._cache, faults)
        return fair.named("fair-share", *(each.name for each in self._queues))

    def _confine(self) -> None:
        """Leaves just the pool's GPUs to be divided: an idle queue lends them, or one claims all others."""
        scheduler, pool = self._scheduler, self._pool
        if self._top:
            scheduler.queue(pool.gpus - sum(each.quota for each in self._children(self._top)), parent=self._top)
        elif others := pool.gpus_in_cluster - pool.gpus:
            queue = scheduler.queue(0, others, weight=_HEAVY)
            scheduler.expect_refused(Work(gpus=others, queue=queue, selector={"no-such": "node"}, name="rest"))

    def _faults(self, parent: Queue | None, gpus: int) -> Iterator[str]:
        """A parent's children divide what it really has, so that rounding does not add up over the levels."""
        queues = self._children(parent)
        claims = [QueueDemand(each.quota, each.weight or 0, self._sum(each, running=False)) for each in queues]
        due = self._component.fair_shares(gpus, claims)
        held = [self._sum(each, running=True) for each in queues]
        for queue, claim, share, has in zip(queues, claims, due, held, strict=True):
            if has not in share:
                owed = " or ".join(map(str, share))
                message = (
                    f"{queue.name} (weight {queue.weight}) wants {claim.demand:g} GPUs, is due {owed} and has {has}"
                )
                yield Problem(message, share=f"due={','.join(map(str, share))} held={has}")
            elif queue.is_parent:
                yield from self._faults(queue, has)
        if (idle := min(gpus, sum(map(max, due))) - sum(held)) > 0 and not self._component.caps_at_the_share:
            yield f"{idle} of the {gpus} GPUs stay idle"

    def _children(self, parent: Queue | None) -> list[Queue]:
        return [each for each in self._queues if each.parent == parent]

    def _sum(self, queue: Queue, *, running: bool) -> int:
        own = self.running(queue) if running else self._demand.get(queue.name, ())
        below = sum(self._sum(each, running=running) for each in self._children(queue))
        return below + len(own)
