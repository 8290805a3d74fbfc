"""Measures what each queue of the site really gets of each resource that it covers, for `qualify` to compare."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.model.results import Measure, QueueResult
from gpu_conformance.model.site import SiteQueue
from gpu_conformance.model.work import Work
from gpu_conformance.rules.site import AmountSeen, QueueSeen, SiteAmountsSeen, SiteQueuesSeen
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.site.probe import QueueProbe
from gpu_conformance.traffic.site.promise import Promise
from gpu_conformance.traffic.site.run import REFUSED_BORROWERS, SiteRun

STEPS_IN_A_NODE = 8
_MEBIBYTE = 2**20


@dataclass(frozen=True)
class Scale:
    """Test pods that each ask for `step` of a resource. The pool has room for `pods` of them."""

    resource: str
    step: float
    pods: int

    @property
    def work(self) -> Work:
        if self.resource in (NVIDIA, "pods"):
            return Work(gpus=int(self.resource == NVIDIA))
        amount = f"{round(self.step * 1000)}m" if self.resource == "cpu" else str(int(self.step))
        # Kubernetes refuses a pod that asks only for huge pages.
        more = {"memory": "1Mi"} if self.resource.startswith("hugepages-") else {}
        return Work(gpus=0, resources={self.resource: amount} | more)

    def count(self, amount: float | None) -> int:
        return self.pods if amount is None else math.floor(min(amount / self.step + 1e-9, self.pods))


class Capacities:
    def __init__(self, site: SiteRun, pool: Pool) -> None:
        self._site, self._pool, self._cache = site, pool, site.cache
        self._amounts: list[AmountSeen] = []

    @property
    def are_within_limits(self) -> Promise:
        seen = SiteAmountsSeen(amounts=tuple(self._amounts))
        return Promise("stays within its limits", self._cache, lambda: seen, is_final=lambda: True)

    def measure_alone_and_borrowing(self, queue: SiteQueue) -> None:
        """While the others are idle, the queue asks for the whole pool, or for a step more than its limit."""
        for scale in self._scales([queue]):
            held = self._take(queue, scale, min(scale.pods, scale.count(queue.total(scale.resource, "limit")) + 1))
            self._note(queue, scale, "alone", min(held.placed, self._own(queue, scale)))
            self._note(queue, scale, "by borrowing", held.placed)
            self._clear()

    def measure_reclaiming(self, queues: Sequence[SiteQueue]) -> None:
        """Each queue in turn gives up its guarantee, lets the others take all that they can, and asks for it again."""
        for scale in self._scales(queues):
            users = [queue for queue in queues if scale.resource in queue.resources]
            lenders = [queue for queue in users if self._own(queue, scale)]
            # A guarantee of the whole pool means that the resource is not rationed.
            if sum(self._own(queue, scale) for queue in lenders) > scale.pods and scale.resource != NVIDIA:
                continue
            held = {queue: [self._take(queue, scale, self._own(queue, scale))] for queue in lenders}
            for lender in lenders:
                for probe in held.pop(lender):
                    probe.scheduler.submitter.clear(force=True)
                loans = self._lend(scale, [queue for queue in users if queue is not lender], held)
                held[lender] = [back := self._take(lender, scale, self._own(lender, scale), is_reclaiming=True)]
                self._note(lender, scale, "by reclaiming", back.placed)
                for probe in loans:
                    probe.scheduler.submitter.clear(force=True)
                # Whatever was evicted or refused is asked for again, so that every lender starts alike.
                for queue, probes in held.items():
                    if (lacking := self._own(queue, scale) - sum(probe.placed for probe in probes)) > 0:
                        probes.append(self._take(queue, scale, lacking))
            self._clear()

    def _lend(
        self, scale: Scale, borrowers: list[SiteQueue], held: dict[SiteQueue, list[QueueProbe]]
    ) -> list[QueueProbe]:
        free, refused = scale.pods - sum(probe.placed for probes in held.values() for probe in probes), 0
        loans = []
        for queue in borrowers:
            own = sum(probe.placed for probe in held.get(queue, ()))
            if (
                room := min(free, scale.count(queue.total(scale.resource, "limit")) - own)
            ) > 0 and refused < REFUSED_BORROWERS:
                loans.append(loan := self._take(queue, scale, room))
                free, refused = free - loan.placed, refused + (not loan.placed)
        return loans

    def _scales(self, queues: Sequence[SiteQueue]) -> list[Scale]:
        """The steps depend on the pool alone, so that two sides with the same pool can be compared."""
        nodes, scales = [*map(self._pool.node, self._pool.nodes)], []
        for resource in dict.fromkeys(resource for queue in queues for resource in queue.resources):
            offers = [
                objects.quantity(objects.dig(node, "status", "allocatable", resource, default=0)) for node in nodes
            ]
            if not any(offers):
                continue
            grain = 0.001 if resource == "cpu" else 2 * _MEBIBYTE if max(offers) > _MEBIBYTE else 1
            # A part of each node's CPU and memory is left for its own pods.
            share = 0.95 if resource in ("cpu", "memory") else 1
            step = grain * max(1, math.floor(share * max(offers) / STEPS_IN_A_NODE / grain))
            step = 1 if resource in (NVIDIA, "pods") else step
            counts = [STEPS_IN_A_NODE if resource == "pods" else math.floor(offer / step) for offer in offers]
            scales.append(Scale(resource, step, sum(counts)))
        return scales

    def _own(self, queue: SiteQueue, scale: Scale) -> int:
        return scale.count(queue.total(scale.resource, "guarantee") or 0)

    def _take(self, queue: SiteQueue, scale: Scale, pods: int, *, is_reclaiming: bool = False) -> QueueProbe:
        """Waits until the pods are placed or refused. Work that reclaims is refused until its victims have gone."""
        probe = self._site.probe(queue, [scale.work] * pods)

        def observe() -> SiteQueuesSeen:
            return SiteQueuesSeen(queues=(QueueSeen(str(queue), probe.placed, probe.asked),))

        promise = Promise("gets its pods placed", self._cache, observe, lambda: probe.is_answered)
        promise.is_kept(patience=0 if is_reclaiming else self._cache.limits.hold)
        probe.withdraw_the_rest()
        return probe

    def _note(self, queue: SiteQueue, scale: Scale, measure: Measure, pods: int) -> None:
        got, guarantee = pods * scale.step, self._own(queue, scale) * scale.step
        limit = queue.total(scale.resource, "limit")
        limit = None if limit == math.inf else limit
        result = QueueResult(queue.name, queue.parent, guarantee, limit, measure, got, scale.resource, scale.step)
        self._site.results.append(result)
        if limit is not None and measure != "alone":
            self._amounts.append(AmountSeen(str(queue), scale.resource, got, limit))

    def _clear(self) -> None:
        self._site.clear()
        self._site.expect(self._site.is_idle)
