"""What the agents of a GPU node would publish and answer, on both local targets."""

import time
from collections.abc import Mapping

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.api import Api
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.fakegpu import hami, operands
from gpu_conformance.fakegpu.inventory import Hardware

OS_ID, OS_VERSION = "ubuntu", "22.04"
KAI_RESERVATION = "run.ai/reserve_for_gpu_index"
VGPU_REGISTER = "volcano.sh/node-vgpu-register"
VGPU_HANDSHAKE = "volcano.sh/node-vgpu-handshake"
VGPU_RESOURCES = ("volcano.sh/vgpu-number", "volcano.sh/vgpu-memory", "volcano.sh/vgpu-cores")
_PLUGIN_POD = {"gpu-operator": operands.DEVICE_PLUGIN, "hami": operands.HAMI_PLUGIN}
EVERY_PART = set(_PLUGIN_POD.values())
_NFD = "feature.node.kubernetes.io/"


def has_plugin(hardware: Hardware, parts: set[str]) -> bool:
    return hardware.plugin not in _PLUGIN_POD or _PLUGIN_POD[hardware.plugin] in parts


def devices(hardware: Hardware, parts: set[str]) -> dict[str, bool]:
    """What the device plugin lists as `nvidia.com/gpu`: each device's id and health."""
    if not has_plugin(hardware, parts) or hardware.plugin == "volcano-vgpu":
        return {}
    if hardware.plugin == "hami":
        return {f"{card.uuid}-{share}": card.healthy for card in hardware.cards for share in range(hami.SPLIT)}
    return {card.uuid: card.healthy for card in hardware.cards}


def labels(hardware: Hardware, parts: set[str]) -> dict[str, str | None]:
    """The labels to set or remove. Like the real ones, they stay when the pod that wrote them goes."""
    wanted: dict[str, str | None] = {}
    if operands.NFD_WORKER in parts:
        wanted |= {
            f"{_NFD}pci-10de.present": "true" if hardware.cards else None,
            f"{_NFD}system-os_release.ID": OS_ID if hardware.has_os_labels else None,
            f"{_NFD}system-os_release.VERSION_ID": OS_VERSION if hardware.has_os_labels else None,
            f"{_NFD}kernel-version.full": "5.15.0-generic",
        }
    if operands.FEATURE_DISCOVERY in parts or hardware.plugin == "node-image":
        wanted |= {
            "nvidia.com/gpu.count": str(len(hardware.cards)),
            "nvidia.com/gpu.memory": str(hardware.memory),
            "nvidia.com/gpu.product": hardware.product.replace(" ", "-"),
            "nvidia.com/cuda.driver-version.full": hardware.driver,
        }
    return wanted


def vgpu_capacity(hardware: Hardware) -> tuple[int, ...]:
    cards = len(hardware.cards) if hardware.plugin == "volcano-vgpu" else 0
    return cards * hami.SPLIT, cards * hardware.memory, cards * 100


def vgpu_registration(hardware: Hardware) -> str:
    return "".join(
        f"{card.uuid},{hami.SPLIT},{hardware.memory},NVIDIA,{str(card.healthy).lower()},hami-core:"
        for card in hardware.cards
    )


def vgpu_amounts(node: Obj) -> tuple[int, ...]:
    return tuple(objects.allocatable(node, resource) for resource in VGPU_RESOURCES)


def publish(api: Api, node: Obj, hardware: Hardware, parts: set[str]) -> None:
    """Brings the node's labels and annotations up to date, and the resources that need no device plugin."""
    notes: dict[str, str | None] = {VGPU_REGISTER: None}
    present = objects.annotations(node)
    if hardware.plugin == "hami" and has_plugin(hardware, parts):
        notes[hami.REGISTER] = hami.registration(hardware)
        if present.get(hami.REGISTER) != notes[hami.REGISTER]:
            notes[hami.HANDSHAKE] = f"Reported {time.ctime()}"  # makes the scheduler read the cards again
    if hardware.plugin == "volcano-vgpu":
        notes[VGPU_REGISTER] = vgpu_registration(hardware)
        if not present.get(VGPU_HANDSHAKE, "").startswith(("Reported", "Requesting")):
            notes[VGPU_HANDSHAKE] = f"Reported {time.ctime()}"
    metadata = {"labels": _news(objects.labels(node), labels(hardware, parts)), "annotations": _news(present, notes)}
    if any(metadata.values()):
        api.patch(node, {"metadata": metadata})
    if (amounts := vgpu_capacity(hardware)) != vgpu_amounts(node):
        resources = {
            name: str(amount) if amount else None for name, amount in zip(VGPU_RESOURCES, amounts, strict=True)
        }
        api.patch(node, {"status": {"capacity": resources, "allocatable": resources}}, "status")


def awaits_reservation(pod: Obj) -> bool:
    """A KAI reservation pod must say which card it was given."""
    is_reservation = objects.labels(pod).get("app") == "kai-resource-reservation"
    return is_reservation and KAI_RESERVATION not in objects.annotations(pod)


def answer_reservation(api: Api, pod: Obj, card: str) -> None:
    api.patch(pod, {"metadata": {"annotations": {KAI_RESERVATION: card}}})


def _news(present: Mapping[str, str], wanted: Mapping[str, str | None]) -> dict[str, str | None]:
    return {key: value for key, value in wanted.items() if present.get(key) != value}
