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
    """The fixture `shares`. Shape the pool first, then create all the queues, and then their demand."""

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
        """Submits a Deployment of one pod for each GPU, because Volcano reclaims only up to a job's minimum."""
        if not self._demand:
            self._confine()
        work = Work(kind="deployment", queue=queue, priority=Priority.LOW)
        self._demand[queue.name] = [self._scheduler.submit(work) for _ in range(gpus)]

    def running(self, *queues: Queue) -> set[str]:
        demands = [workload for queue in queues or self._queues for workload in self._demand.get(queue.name, ())]
        return {objects.name(pod) for workload in demands for pod in workload.running}

    def keep_their_pods(self, *queues: Queue) -> Condition:
        now = self.running(*queues)

        def evicted() -> list[str]:
            return [f"pod {name} was evicted" for name in sorted(now - self.running(*queues))]

        return no_errors("the queues keep their running pods", self._cache, evicted).named("keep_their_pods")

    @property
    def are_fair(self) -> Condition:
        pool, expectation = self._pool, "each queue has its fair share"
        fair = no_errors(expectation, self._cache, lambda: list(self._errors(self._top, pool.gpus)))
        return fair.named("fair-share", *(queue.name for queue in self._queues))

    def _confine(self) -> None:
        """Leaves only the pool's GPUs to be shared: an idle queue lends them, or a heavy queue claims all others."""
        scheduler, pool = self._scheduler, self._pool
        if self._top:
            scheduler.queue(pool.gpus - sum(child.quota for child in self._children(self._top)), parent=self._top)
        elif others := pool.gpus_in_cluster - pool.gpus:
            queue = scheduler.queue(0, others, weight=_HEAVY)
            scheduler.expect_refused(Work(gpus=others, queue=queue, selector={"no-such": "node"}, name="rest"))

    def _errors(self, parent: Queue | None, gpus: int) -> Iterator[str]:
        """A parent's children divide what it really has, so that rounding does not add up over the levels."""
        queues = self._children(parent)
        claims = [QueueDemand(queue.quota, queue.weight or 0, self._sum(queue, running=False)) for queue in queues]
        due = self._component.fair_shares(gpus, claims)
        held = [self._sum(queue, running=True) for queue in queues]
        for queue, claim, share, has in zip(queues, claims, due, held, strict=True):
            if has not in share:
                owed, name = " or ".join(map(str, share)), f"{queue.name} (weight {queue.weight})"
                message = f"{name} wants {claim.demand:g} GPUs, is due {owed} and has {has}"
                yield Problem(message, share=f"due={','.join(map(str, share))} held={has}")
            elif queue.is_parent:
                yield from self._errors(queue, has)
        if (idle := min(gpus, sum(map(max, due))) - sum(held)) > 0 and not self._component.caps_at_the_share:
            yield f"{idle} of the {gpus} GPUs stay idle"

    def _children(self, parent: Queue | None) -> list[Queue]:
        return [queue for queue in self._queues if queue.parent == parent]

    def _sum(self, queue: Queue, *, running: bool) -> int:
        own = self.running(queue) if running else self._demand.get(queue.name, ())
        return len(own) + sum(self._sum(child, running=running) for child in self._children(queue))
