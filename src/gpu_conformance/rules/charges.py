"""The rule `queue-limit`: the pods of a queue hold no more than its limits. The totals are kept one pod at a time."""

from collections import defaultdict
from collections.abc import Mapping

from gpu_conformance.devices.reader import Devices
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import COMPUTE, requests
from gpu_conformance.model.violations import Violation, as_facts
from gpu_conformance.model.work import WORK, Queue
from gpu_conformance.rules.invariants import ROUNDING, itemized

GPUS = "GPUs"  # of any device scheme


class Charges:
    """`nodes` and `pods` are the checker's own indexes. The pods are listed by workload, and then by uid."""

    def __init__(self, devices: Devices, nodes: Mapping[str, Obj], pods: Mapping[str, Mapping[str, Obj]]) -> None:
        self.devices, self._nodes, self._pods = devices, nodes, pods
        self.limits: dict[str, dict[str, float]] = {}  # by queue, and then by resource
        self.queues: dict[str, Queue | None] = {}  # by workload
        self.shrinking: dict[str, int] = {}
        """How many pods each workload may keep, once the check has deleted, suspended or scaled it down."""
        self._held: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        self._totals: defaultdict[tuple[str, str], float] = defaultdict(float)

    def set_limits(self, queue: Queue, *, only_raise: bool = False) -> None:
        limits = {GPUS: queue.limit} | {name: objects.quantity(text) for name, text in queue.resources.items()}
        before = self.limits.get(queue.name, {}) if only_raise else {}
        copies = max(1, len(queue.flavors))
        self.limits[queue.name] = {name: max(limit * copies, before.get(name, 0)) for name, limit in limits.items()}

    def assign(self, workload: str, queue: Queue | None) -> None:
        for pod in self._pods[workload].values():
            self._charge(pod, counts=False)
        self.queues[workload] = queue
        self._charge_all(workload)

    def shrink(self, workload: str, pods: int | None) -> None:
        """A scheduler may free the quota of the surplus pods before the garbage collector has deleted them."""
        if pods is None:
            self.shrinking.pop(workload, None)
        else:
            self.shrinking[workload] = pods
        self._charge_all(workload)

    def pod_changed(self, pod: Obj) -> None:
        workload = workload_of(pod)
        self._charge(pod, counts=objects.uid(pod) in self._pods[workload] and _is_staying(pod))
        if workload in self.shrinking:
            self._charge_all(workload)

    def over_limits(self, newcomer: Obj) -> list[Violation]:
        """Only a pod that adds to a queue can break its limit, because a lowered limit evicts nothing."""
        found = []
        for queue in self._lineage(newcomer):
            for resource, limit in self.limits.get(queue, {}).items():
                held = self._held[queue, resource]
                may_exceed = objects.name(newcomer) in held and self._totals[queue, resource] > limit
                if may_exceed and (total := float(sum(held.values()))) > limit + ROUNDING:
                    message = f"queue {queue} has a limit of {limit:g} {resource}, and its pods hold {itemized(held)}"
                    facts = as_facts({"resource": resource, "limit": float(limit), "held": total})
                    found.append(Violation("queue-limit", (queue,), message, facts))
        return found

    def _charge_all(self, workload: str) -> None:
        staying = sorted(filter(_is_staying, self._pods[workload].values()), key=objects.name)
        kept = self.shrinking.get(workload, len(staying))
        if kept >= len(staying):
            self.shrinking.pop(workload, None)
        for number, pod in enumerate(staying):
            self._charge(pod, counts=number < kept)

    def _charge(self, pod: Obj, *, counts: bool) -> None:
        if queues := self._lineage(pod):
            node = self._nodes.get(objects.node_of(pod))
            held = {GPUS: self.devices.gpus(pod, node)} | requests(pod) if node and counts else {}
            for key in [(queue, resource) for queue in queues for resource in (GPUS, *COMPUTE)]:
                amount = held.get(key[1], 0)
                self._totals[key] += amount - self._held[key].pop(objects.name(pod), 0)
                if amount:
                    self._held[key][objects.name(pod)] = amount

    def _lineage(self, pod: Obj) -> list[str]:
        queue = self.queues.get(workload_of(pod))
        return sorted({ancestor.name for ancestor in queue.lineage}) if queue else []


def workload_of(pod: Obj) -> str:
    return objects.labels(pod).get(WORK, "")


def _is_staying(pod: Obj) -> bool:
    return bool(objects.node_of(pod)) and not objects.is_finished(pod) and not objects.is_deleting(pod)
