"""HAMi's device plugin on a fake node: it registers the cards, and completes each bind."""

import json
import time

from gpu_conformance.components.hami.devices import BIND_PHASE, HANDSHAKE, LOCK, REGISTER, TO_ALLOCATE
from gpu_conformance.devices import mig
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.layouts import model_of
from gpu_conformance.fakenode.node_agents import AllocationFailed, Changes, NodeAgent
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import NODE, POD, Obj

SHARERS = 10


class HamiAgent(NodeAgent):
    plugin, plugin_part = "hami", "hami-device-plugin"

    def part_of(self, pod: Obj) -> str | None:
        return self.plugin_part if objects.labels(pod).get("app.kubernetes.io/component") == self.plugin_part else None

    def first_labels(self, hardware: Hardware) -> Changes:
        return {"gpu": "on"} if hardware.plugin == self.plugin else {}

    def devices(self, hardware: Hardware) -> dict[str, bool]:
        return {f"{card.uuid}-{share}": card.healthy for card in hardware.cards for share in range(SHARERS)}

    def description(self, hardware: Hardware) -> dict[str, str]:
        same: Obj = {"count": SHARERS, "devmem": hardware.memory, "devcore": 100, "type": hardware.product}
        same |= _mig_mode(hardware) if hardware.splits_by_mig else {"mode": "hami-core"}
        cards = [{"id": card.uuid, "index": i, **same, "health": card.healthy} for i, card in enumerate(hardware.cards)]
        return {REGISTER: json.dumps(cards)}

    def annotations(self, node: Obj, hardware: Hardware, parts: set[str]) -> Changes:
        if hardware.plugin != self.plugin or self.plugin_part not in parts:
            return {}
        if (described := self.description(hardware)).items() <= objects.annotations(node).items():
            return {}
        return described | {HANDSHAKE: f"Reported {time.ctime()}"}  # makes the scheduler read the cards again

    def allocate(self, api: Api, node: str, devices: list[str]) -> list[str]:
        """Returns the cards of the locked pod's next container. The last call releases the node's lock."""
        found = api.get(NODE, node)
        holder = objects.annotations(found).get(LOCK, "").split(",")[1:] if found else []
        pod = api.get(POD, holder[1], holder[0]) if len(holder) == 2 else _unlocked_pod(api, node)
        if found is None or pod is None:
            raise AllocationFailed(f"no binding pod found on node {node}")
        entries = objects.annotations(pod).get(TO_ALLOCATE, "").split(";")
        cards = next(filter(None, entries), "")
        if not cards:
            raise AllocationFailed(f"{objects.title(pod)} has no devices left to allocate")
        entries[entries.index(cards)] = ""
        done = not any(entries)
        notes = {TO_ALLOCATE: ";".join(entries)} | ({BIND_PHASE: "success"} if done else {})
        api.patch(pod, {"metadata": {"annotations": notes}})
        if done:
            api.patch(found, {"metadata": {"annotations": {LOCK: None}}})
        return [device.split(",")[0] for device in cards.split(":") if device]


def _mig_mode(hardware: Hardware) -> dict[str, object]:
    profiles = [
        {
            "name": profile.name,
            "memoryMB": profile.memory,
            "core": 100 * profile.compute // mig.COMPUTE_SLICES,
            "sliceCount": profile.compute,
            "placements": [{"start": start, "size": profile.size} for start in profile.starts],
        }
        for profile in mig.usual_profiles(model_of(hardware))
    ]
    return {"mode": "mig", "count": mig.COMPUTE_SLICES, "migProfiles": profiles}


def _unlocked_pod(api: Api, node: str) -> Obj | None:
    """The scheduler takes no lock for a pod whose only GPUs are those of init containers."""
    starting = api.items(POD, fieldSelector=f"spec.nodeName={node},status.phase=Pending")
    return next((pod for pod in starting if objects.annotations(pod).get(BIND_PHASE) == "allocating"), None)
