"""One node of the stand-in kubelet: its status, its devices and its pods."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.kinds import NODE, Obj
from gpu_conformance.cluster.objects import GPU
from gpu_conformance.fakegpu import duties, hami, operands
from gpu_conformance.fakegpu.inventory import Hardware, hardware_of
from gpu_conformance.targets.embedded.addresses import BRIDGE, KUBELET_PORT
from gpu_conformance.targets.embedded.imagetable import ImageTable
from gpu_conformance.targets.embedded.podstatus import now
from gpu_conformance.targets.embedded.realpod import RealPod
from gpu_conformance.targets.embedded.simulatedpod import SimulatedPod

_RESOURCES = {"cpu": "192", "memory": "2Ti", "ephemeral-storage": "1Ti", "pods": "250"}
_CONDITIONS = {"Ready": "True", "MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False"}


@dataclass(frozen=True)
class Host:
    """What all nodes share."""

    cache: Cache
    folder: Path
    bwrap: Path
    version: str
    images: Callable[[], ImageTable]
    wake: Callable[[str, str, float], None]
    """Asks for a node's pod, by uid, to be looked at again after some seconds."""


class StandInNode:
    """Used by one thread only, which gives it the events in order."""

    def __init__(self, name: str, host: Host) -> None:
        self._name, self._host, self._api = name, host, host.cache.api
        self._hardware: Hardware | None = None
        self._pods: dict[str, Obj] = {}
        self._runners: dict[str, RealPod | SimulatedPod] = {}
        self._assigned: dict[str, list[str]] = {}
        self._devices: dict[str, bool] = {}
        self._has_plugin = False

    def sync_node(self) -> None:
        node = self._host.cache.get(NODE, self._name)
        if node is None:
            return
        if not objects.condition(node, "Ready"):
            self._api.patch(node, {"status": self._first_status()}, "status")
        self._hardware = hardware_of(node)
        if self._hardware is None:
            return
        parts = operands.playing(self._pods.values())
        self._devices = duties.devices(self._hardware, parts)
        self._has_plugin |= duties.has_plugin(self._hardware, parts)
        duties.publish(self._api, node, self._hardware, parts)
        counts = {"capacity": str(len(self._devices)), "allocatable": str(sum(self._devices.values()))}
        if self._has_plugin and any(objects.dig(node, "status", key, GPU) != count for key, count in counts.items()):
            self._api.patch(node, {"status": {key: {GPU: count} for key, count in counts.items()}}, "status")
        for uid, pod in self._pods.items():
            if operands.part_of(pod) and objects.phase(pod) == "Pending":
                self.sync_pod(uid)

    def pod_changed(self, pod: Obj, *, gone: bool) -> None:
        uid = objects.uid(pod)
        if gone:
            self._pods.pop(uid, None)
            self._assigned.pop(uid, None)
            if isinstance(runner := self._runners.pop(uid, None), RealPod):
                runner.stop(0)
        else:
            self._pods[uid] = pod
            self.sync_pod(uid)
        if operands.part_of(pod):
            self.sync_node()

    def sync_pod(self, uid: str) -> None:
        if (pod := self._pods.get(uid)) is None:
            return
        runner = self._runners.get(uid) or self._admit(pod)
        if isinstance(runner, RealPod):
            if objects.is_deleting(pod):
                runner.stop(pod["metadata"].get("deletionGracePeriodSeconds", 0))
            return
        held = None
        if self._hardware and operands.part_of(pod):
            held = operands.held_at(pod, self._hardware, list(self._pods.values()))
        missing_image = self._missing_image(pod) if runner.is_pending else ""
        if (again := runner.sync(pod, held, missing_image)) is not None:
            self._host.wake(self._name, uid, again)
        if duties.awaits_reservation(pod) and uid in self._assigned:
            duties.answer_reservation(self._api, pod, self._assigned[uid][0])

    def _admit(self, pod: Obj) -> RealPod | SimulatedPod:
        host, uid = self._host, objects.uid(pod)
        if all(image in host.images().runnable for image in _images_of(pod)):
            self._runners[uid] = RealPod(host.cache, pod, host.images(), host.folder, host.bwrap)
            return self._runners[uid]

        def release() -> None:
            self._assigned.pop(uid, None)

        runner = self._runners[uid] = SimulatedPod(self._api, pod, release)
        try:
            if not objects.is_deleting(pod):
                self._allocate(pod)
        except hami.AllocationFailed as error:
            runner.fail("UnexpectedAdmissionError", f"Pod was rejected: Allocate failed due to {error}")
        return runner

    def _allocate(self, pod: Obj) -> None:
        if not (wanted := int(objects.pod_request(pod))):
            return
        taken = {device for devices in self._assigned.values() for device in devices}
        free = [device for device, healthy in self._devices.items() if healthy and device not in taken]
        if wanted > len(free):
            raise hami.AllocationFailed(
                f"requested number of devices unavailable for {GPU}. Requested: {wanted}, Available: {len(free)}"
            )
        if self._hardware and self._hardware.allocation_fails:
            raise hami.AllocationFailed("simulated failure")
        if self._hardware and self._hardware.plugin == "hami":
            for container in _containers_of(pod):
                if objects.container_request(container):
                    hami.allocate(self._api, self._name)
        self._assigned[objects.uid(pod)] = free[:wanted]

    def _missing_image(self, pod: Obj) -> str:
        table = self._host.images()
        if objects.namespace(pod) not in table.stack_namespaces:
            return ""
        return next((image for image in _images_of(pod) if image not in [*table.simulated, *table.runnable]), "")

    def _first_status(self) -> Obj:
        times = {"lastHeartbeatTime": now(), "lastTransitionTime": now()}
        return {
            "capacity": _RESOURCES,
            "allocatable": _RESOURCES,
            "conditions": [{"type": kind, "status": status, **times} for kind, status in _CONDITIONS.items()],
            "addresses": [{"type": "InternalIP", "address": BRIDGE}, {"type": "Hostname", "address": self._name}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": KUBELET_PORT}},
            "nodeInfo": {
                "kubeletVersion": self._host.version,
                "containerRuntimeVersion": "containerd://stand-in",
                "operatingSystem": "linux",
            },
        }


def _containers_of(pod: Obj) -> list[Obj]:
    return [*objects.dig(pod, "spec", "initContainers", default=()), *pod["spec"]["containers"]]


def _images_of(pod: Obj) -> list[str]:
    return [container["image"] for container in _containers_of(pod)]
