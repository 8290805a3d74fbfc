"""The node's part for HAMi: registering cards, and completing a bind."""

import json

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.api import Api
from gpu_conformance.cluster.kinds import NODE, POD
from gpu_conformance.fakegpu.inventory import Hardware

REGISTER = "hami.io/node-nvidia-register"
HANDSHAKE = "hami.io/node-handshake"
LOCK = "hami.io/mutex.lock"
TO_ALLOCATE = "hami.io/vgpu-devices-to-allocate"
BIND_PHASE = "hami.io/bind-phase"
SPLIT = 10


class AllocationFailed(Exception):
    pass


def registration(hardware: Hardware) -> str:
    common = {"count": SPLIT, "devmem": hardware.memory, "devcore": 100, "type": hardware.product, "mode": "hami-core"}
    cards = enumerate(hardware.cards)
    return json.dumps([{"id": card.uuid, "index": index, **common, "health": card.healthy} for index, card in cards])


def allocate(api: Api, node_name: str) -> list[str]:
    """One Allocate call: the cards of the locked pod's next container. The last call releases the node's lock."""
    node = api.get(NODE, node_name)
    holder = objects.annotations(node).get(LOCK, "").split(",")[1:] if node else []
    pod = api.get(POD, holder[1], holder[0]) if len(holder) == 2 else None
    if node is None or pod is None:
        raise AllocationFailed(f"no binding pod found on node {node_name}")
    entries = objects.annotations(pod).get(TO_ALLOCATE, "").split(";")
    devices = next(filter(None, entries), "")
    if not devices:
        raise AllocationFailed(f"{objects.title(pod)} has no devices left to allocate")
    entries[entries.index(devices)] = ""
    done = not any(entries)
    notes = {TO_ALLOCATE: ";".join(entries)} | ({BIND_PHASE: "success"} if done else {})
    api.patch(pod, {"metadata": {"annotations": notes}})
    if done:
        api.patch(node, {"metadata": {"annotations": {LOCK: None}}})
    return [device.split(",")[0] for device in devices.split(":") if device]
