"""Compares what the site's queues really got on the two sides, and finds the losses that no edited number explains."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gpu_conformance.deployment.plan import Request
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube.objects import quantity
from gpu_conformance.model.results import QueueResult, Run
from gpu_conformance.model.site import Site, SiteQueue
from gpu_conformance.settings import FakeNode


@dataclass(frozen=True)
class Consequence:
    case: str
    queue: SiteQueue
    old: QueueResult
    new: QueueResult
    explained: float
    """The largest loss that the edited numbers could cause."""
    moved: tuple[SiteQueue, ...] = ()
    """The queues of its tree that have another parent now."""

    @property
    def is_unexplained_loss(self) -> bool:
        rounding = max(self.old.step, self.new.step) if self.explained else 0
        return self.old.got - self.new.got > self.explained + rounding * (1 - 1e-6)

    def __str__(self) -> str:
        old, new = (_amount(side.got, side.resource) for side in (self.old, self.new))
        return f"queue {self.queue.name} gets {new} of {self.new.resource} {self.new.measure}, and got {old}"

    @property
    def reason(self) -> str:
        causes = [f"{queue} is now under {queue.parent or 'no parent'}" for queue in self.moved[:3]]
        return f"shows a loss that no edited number explains: {'; '.join(causes) or self.queue.manifest.place}: {self}"


def consequences(before: Request, old: Run, after: Request, new: Run) -> Iterator[Consequence]:
    """Yields each amount that differs, for the queues that both sides have."""
    earlier = {key: result for key, _, result in _measured(old)}
    for key, case, result in _measured(new):
        if key not in earlier or math.isclose(earlier[key].got, result.got):
            continue
        was, now = before.sites[key[0]], after.sites[key[0]]
        pools = [sum(_offer(node, result.resource) for node in side.settings.pool.nodes) for side in (before, after)]
        kin = _kin(was, result) | _kin(now, result)
        most = max(*pools, earlier[key].got)
        edited = sum(_edited(was, now, name, result, most) for name in kin) + max(0, pools[0] - pools[1])
        moved = [
            queue
            for queue in now.queues
            if queue.name in kin & was.by_name.keys() and queue.parent != was.by_name[queue.name].parent
        ]
        yield Consequence(case, now.by_name[result.name], earlier[key], result, edited, tuple(moved))


def _measured(run: Run) -> Iterator[tuple[tuple[str, ...], str, QueueResult]]:
    for case in run.cases:
        for result in [result for result in case.queues if result.resource]:
            yield (case.component, case.configuration, result.name, result.resource, result.measure), case.name, result


def _kin(site: Site, result: QueueResult) -> set[str]:
    """Returns the queues whose numbers bear on the result. What a queue gets alone depends only on its lineage."""
    queue = site.by_name[result.name]
    others = [other for other in site.queues if other.tree == queue.tree and result.measure != "alone"]
    return {other.name for other in (*site.lineage(queue), *others)}


def _edited(was: Site, now: Site, name: str, result: QueueResult, most: float) -> float:
    """Returns by how much one queue's numbers have changed. More for the queue itself explains no loss of its own."""
    old, new = (
        {
            quota.key: min(quota.amount, most)
            for quota in queue.quotas
            if quota.resource == result.resource and quota.key
        }
        if (queue := site.by_name.get(name))
        else {}
        for site in (was, now)
    )
    if not old or not new:  # a queue or a resource came or went, which moves only its guarantee
        queues = [queue for site in (was, now) if (queue := site.by_name.get(name))]
        return sum(min(queue.total(result.resource, "guarantee") or 0, most) for queue in queues)
    falls = [old.get(key, 0) - new.get(key, 0) for key in old.keys() | new.keys()]
    return sum(max(fall, 0) if name == result.name else abs(fall) for fall in falls)


def _offer(node: FakeNode, resource: str) -> float:
    return quantity(({NVIDIA: node.gpus, "cpu": node.cpu, "memory": node.memory} | node.resources).get(resource) or 0)


def _amount(amount: float, resource: str) -> str:
    is_bytes = resource == "memory" or resource.startswith(("hugepages-", "ephemeral-"))
    return f"{amount / 2**30:.4g}Gi" if is_bytes else f"{amount:g}"
