"""Volcano's vGPU device plugin on a fake node. It registers cards, and gives containers none."""

import json
import time
from collections.abc import Callable

from gpu_conformance.components.volcano.devices import REGISTER, RESOURCES, VGPU
from gpu_conformance.devices import mig
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.layouts import model_of
from gpu_conformance.fakenode.node_agents import Changes, NodeAgent
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import CONFIG_MAP, Obj

BIND_PHASE = "volcano.sh/bind-phase"
HANDSHAKE = "volcano.sh/node-vgpu-handshake"
SHARERS = 10


def device_config() -> Obj:
    """Returns the plugin's ConfigMap, which the scheduler reads once. Each geometry has one profile."""

    def geometry(profile: mig.Profile) -> Obj:
        count = min(len(profile.starts), mig.COMPUTE_SLICES // profile.compute)
        return {"group": profile.name, "geometries": [{"name": profile.name, "memory": profile.memory, "count": count}]}

    known = [
        {"models": [f"NVIDIA-{model}"], "allowedGeometries": list(map(geometry, mig.usual_profiles(model)))}
        for model in mig.GEOMETRIES
    ]
    names = dict(zip(("resourceCountName", "resourceMemoryName", "resourceCoreName"), RESOURCES, strict=True))
    text = json.dumps({"nvidia": names | {"knownMigGeometries": known}})
    return CONFIG_MAP.new("volcano-vgpu-device-config", "kube-system", data={"device-config.yaml": text})


class VgpuAgent(NodeAgent):
    plugin = VGPU.fake_plugin

    def devices(self, hardware: Hardware) -> dict[str, bool]:
        return {}

    def description(self, hardware: Hardware) -> dict[str, str]:
        product, mode = (f"NVIDIA-{model_of(hardware)}", "mig") if hardware.splits_by_mig else ("NVIDIA", "hami-core")
        common = f"{SHARERS},{hardware.memory},{product}"
        cards = [f"{card.uuid},{common},{str(card.healthy).lower()},{mode}:" for card in hardware.cards]
        return {REGISTER: "".join(cards)}

    def annotations(self, node: Obj, hardware: Hardware, parts: set[str]) -> Changes:
        if hardware.plugin != self.plugin:
            return {REGISTER: None}
        has_handshake = objects.annotations(node).get(HANDSHAKE, "").startswith(("Reported", "Requesting"))
        return self.description(hardware) | ({} if has_handshake else {HANDSHAKE: f"Reported {time.ctime()}"})

    def answer(self, api: Api, pod: Obj, cards: Callable[[], list[str]]) -> None:
        """Until the phase is `success`, the scheduler frees the pod's cards whenever it considers evicting the pod."""
        if objects.annotations(pod).get(BIND_PHASE) == "allocating" and not objects.is_finished(pod):
            api.patch(pod, {"metadata": {"annotations": {BIND_PHASE: "success"}}})

    def resources(self, hardware: Hardware) -> dict[str, int]:
        cards = len(hardware.cards) if hardware.plugin == self.plugin else 0
        return dict(zip(RESOURCES, (cards * SHARERS, cards * hardware.memory, cards * 100), strict=True))
