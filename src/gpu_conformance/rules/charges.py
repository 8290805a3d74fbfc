"""Which pods count against which queue."""

from collections.abc import Mapping

from gpu_conformance.devices.reader import Devices
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.requests import requests
from gpu_conformance.model.violations import Violation
from gpu_conformance.model.work import WORK, Queue
from gpu_conformance.rules.tally import GPUS, QueueTally


class Charges:
    """It reads the checker's own nodes, and its pods by workload and uid."""

    def __init__(self, devices: Devices, nodes: Mapping[str, Obj], pods: Mapping[str, Mapping[str, Obj]]) -> None:
        self.devices, self._nodes, self._pods = devices, nodes, pods
        self.tally = QueueTally()
        self._queues: dict[str, Queue | None] = {}
        self._shrinking: dict[str, int] = {}
        """The workloads that the check has deleted, suspended or scaled down, each with the pods that it may keep."""

    def queue_of(self, workload: str) -> Queue | None:
        return self._queues.get(workload)

    def assign(self, workload: str, queue: Queue | None) -> None:
        for pod in self._pods[workload].values():
            self._charge(pod, counts=False)
        self._queues[workload] = queue
        self._charge_all(workload)

    def is_shrinking(self, workload: str) -> bool:
        return workload in self._shrinking

    def shrink(self, workload: str, pods: int | None) -> None:
        """A scheduler may free the quota of the surplus pods before the garbage collector has come to them."""
        if pods is None:
            self._shrinking.pop(workload, None)
        else:
            self._shrinking[workload] = pods
        self._charge_all(workload)

    def pod_changed(self, pod: Obj) -> None:
        workload = workload_of(pod)
        self._charge(pod, counts=objects.uid(pod) in self._pods[workload] and _is_staying(pod))
        if workload in self._shrinking:
            self._charge_all(workload)

    def over_limits(self, newcomer: Obj) -> list[Violation]:
        return self.tally.over_limits(objects.name(newcomer), self._lineage(newcomer))

    def _charge_all(self, workload: str) -> None:
        staying = sorted(filter(_is_staying, self._pods[workload].values()), key=objects.name)
        kept = self._shrinking.get(workload, len(staying))
        if kept >= len(staying):
            self._shrinking.pop(workload, None)
        for number, pod in enumerate(staying):
            self._charge(pod, counts=number < kept)

    def _charge(self, pod: Obj, *, counts: bool) -> None:
        if queues := self._lineage(pod):
            node = self._nodes.get(objects.node_of(pod))
            held = {GPUS: self.devices.gpus(pod, node)} | requests(pod) if node and counts else {}
            self.tally.charge(objects.name(pod), queues, held)

    def _lineage(self, pod: Obj) -> list[str]:
        queue = self._queues.get(workload_of(pod))
        return sorted({each.name for each in queue.lineage}) if queue else []


def workload_of(pod: Obj) -> str:
    return objects.labels(pod).get(WORK, "")


def _is_staying(pod: Obj) -> bool:
    return bool(objects.node_of(pod)) and not objects.is_finished(pod) and not objects.is_deleting(pod)
