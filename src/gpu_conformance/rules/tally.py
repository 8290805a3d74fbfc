"""What each queue's pods hold, kept up to date one pod at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from gpu_conformance.kube.objects import quantity
from gpu_conformance.kube.requests import COMPUTE
from gpu_conformance.model.violations import Violation
from gpu_conformance.model.work import Queue
from gpu_conformance.rules import invariants

GPUS = "GPUs"
"""Of whatever scheme."""


class QueueTally:
    def __init__(self) -> None:
        self._limits: dict[str, dict[str, float]] = {}
        self._held: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        self._totals: defaultdict[tuple[str, str], float] = defaultdict(float)

    def limit(self, queue: Queue, *, only_raise: bool = False) -> None:
        limits = {GPUS: queue.limit} | {name: quantity(text) for name, text in queue.resources.items()}
        before = self._limits.get(queue.name, {}) if only_raise else {}
        copies = max(1, len(queue.flavors))
        self._limits[queue.name] = {name: max(each * copies, before.get(name, 0)) for name, each in limits.items()}

    def saved(self, queue: str) -> Callable[[], None]:
        """Returns a function that gives the queue its present limits again."""
        limits = self._limits.get(queue, {})
        return lambda: self._limits.update({queue: limits})

    def forget(self, queue: str) -> None:
        self._limits.pop(queue, None)

    def charge(self, pod: str, queues: Iterable[str], held: Mapping[str, float]) -> None:
        """Replaces what the pod held in these queues."""
        for key in [(queue, resource) for queue in queues for resource in (GPUS, *COMPUTE)]:
            amount = held.get(key[1], 0)
            self._totals[key] += amount - self._held[key].pop(pod, 0)
            if amount:
                self._held[key][pod] = amount

    def over_limits(self, newcomer: str, queues: Iterable[str]) -> list[Violation]:
        """Only a pod that adds to a queue can break its limit: a lowered limit keeps the pods that it has."""
        return [
            violation
            for queue in queues
            for resource, limit in self._limits.get(queue, {}).items()
            if newcomer in self._held[queue, resource] and self._totals[queue, resource] > limit
            for violation in invariants.over_limit(queue, limit, self._held[queue, resource], resource)
        ]
