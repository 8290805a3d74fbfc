"""DRA on a fake node: publishes its ResourceSlice and prepares claims, as NVIDIA's DRA driver does."""

import time

from gpu_conformance.devices import dra
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj


def devices(hardware: Hardware) -> list[Obj]:
    """Returns the devices of the node's ResourceSlice. The driver leaves out a card that has failed."""
    found = []
    for minor, card in enumerate(hardware.cards if hardware.layout == dra.DRA.layout else ()):
        texts = {"type": "gpu", "uuid": card.uuid, "productName": hardware.product, "brand": "Nvidia"}
        attributes = {key: {"string": text} for key, text in texts.items()}
        attributes["resource.kubernetes.io/pciBusID"] = {"string": card.address}
        capacity = {"memory": {"value": f"{hardware.memory}Mi"}}
        if card.healthy:
            found.append({"name": f"gpu-{minor}", "attributes": attributes, "capacity": capacity})
    return found


def why_unprepared(claim: Obj | None, hardware: Hardware) -> str:
    """Returns why the claim cannot be prepared, or the empty string if the node has all of its devices."""
    if not claim or not (results := dra.allocated(claim)):
        return "it is not allocated"
    on_node = {(hardware.node, device["name"]) for device in devices(hardware)}
    if missing := [result for result in results if (result["pool"], result["device"]) not in on_node]:
        return f"this node has no device {missing[0]['pool']}/{missing[0]['device']}"
    return ""


def why_waiting(api: Api, pod: Obj, hardware: Hardware) -> str:
    """Returns why the pod cannot start yet. A kubelet waits until each claim is reserved for the pod, and prepared."""
    for name in dra.claim_names(pod):
        claim = api.get(dra.RESOURCE_CLAIM, name, objects.namespace(pod)) if name else None
        is_reserved = claim and objects.uid(pod) in dra.consumers(claim)
        if reason := why_unprepared(claim, hardware) or ("" if is_reserved else "it is not reserved for the pod"):
            return f"ResourceClaim {name or 'from a template'}: {reason}"
    return ""


class Publisher:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._published: list[Obj] = []

    def publish(self, node: Obj, hardware: Hardware) -> None:
        if (wanted := devices(hardware)) == self._published:
            return
        name = objects.name(node)
        pool = {"name": name, "generation": time.time_ns() // 10**6, "resourceSliceCount": 1}
        spec = {"driver": dra.DRIVER, "nodeName": name, "pool": pool, "devices": wanted}
        manifest = dra.RESOURCE_SLICE.new(f"{name}-{dra.DRIVER}", spec=spec)
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": objects.uid(node), "controller": True}
        manifest["metadata"]["ownerReferences"] = [owner]
        (self._api.apply if wanted else self._api.delete)(manifest)
        self._published = wanted
