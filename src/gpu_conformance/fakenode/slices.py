"""The ResourceSlice of a fake node, as NVIDIA's DRA driver publishes it."""

import time

from gpu_conformance.devices.dra import DRA, DRIVER, RESOURCE_SLICE
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj


def devices(hardware: Hardware) -> list[Obj]:
    """The driver leaves out a card that has failed."""
    found = []
    for minor, card in enumerate(hardware.cards if hardware.layout == DRA.layout else ()):
        texts = {"type": "gpu", "uuid": card.uuid, "productName": hardware.product, "brand": "Nvidia"}
        attributes = {key: {"string": text} for key, text in texts.items()}
        attributes["resource.kubernetes.io/pciBusID"] = {"string": card.bus[4:].lower()}
        capacity = {"memory": {"value": f"{hardware.memory}Mi"}}
        found += [{"name": f"gpu-{minor}", "attributes": attributes, "capacity": capacity}] * card.healthy
    return found


class Publisher:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._published: list[Obj] = []

    def publish(self, node: Obj, hardware: Hardware) -> None:
        if (wanted := devices(hardware)) == self._published:
            return
        name = objects.name(node)
        pool = {"name": name, "generation": time.time_ns() // 10**6, "resourceSliceCount": 1}
        spec = {"driver": DRIVER, "nodeName": name, "pool": pool, "devices": wanted}
        manifest = RESOURCE_SLICE.new(f"{name}-{DRIVER}", spec=spec)
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": objects.uid(node), "controller": True}
        manifest["metadata"]["ownerReferences"] = [owner]
        (self._api.apply if wanted else self._api.delete)(manifest)
        self._published = wanted
