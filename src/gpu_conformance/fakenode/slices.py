"""DRA on a fake node: publishes its ResourceSlice and prepares claims, as NVIDIA's DRA driver does."""

import re
import time
from collections.abc import Callable

from gpu_conformance.devices import dra
from gpu_conformance.fakenode import products
from gpu_conformance.fakenode.inventory import CUDA, Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj


def devices(hardware: Hardware) -> list[Obj]:
    """Returns the devices of the node's ResourceSlice. The driver leaves out a card that has failed."""
    found = []
    for minor, card in enumerate(hardware.cards if hardware.layout == dra.DRA.layout else ()):
        texts = {"type": "gpu", "uuid": card.uuid, "productName": hardware.product, "brand": "Nvidia"}
        attributes = {key: {"string": text} for key, text in texts.items()} | _generation(hardware)
        attributes["resource.kubernetes.io/pciBusID"] = {"string": card.address}
        capacity = {"memory": {"value": f"{hardware.memory}Mi"}}
        if card.healthy:
            found.append({"name": f"gpu-{minor}", "attributes": attributes, "capacity": capacity})
    return found


def _generation(hardware: Hardware) -> Obj:
    generation = products.generation_of(hardware.product)
    versions = {"cudaDriverVersion": CUDA, "driverVersion": hardware.driver}
    versions["cudaComputeCapability"] = ".".join(map(str, generation.compute))
    found = {key: {"version": _semantic(text)} for key, text in versions.items()}
    return found | {"architecture": {"string": generation.family.replace("-", " ").title() or "Unknown"}}


def _semantic(version: str) -> str:
    """Returns three numbers with no leading zeros, which is all that the API server accepts."""
    return ".".join(str(int(part)) for part in [*re.findall(r"\d+", version), "0", "0", "0"][:3])


def differences(published: list[Obj], hardware: Hardware) -> list[str]:
    """Compares a node's published cards with its hardware. A real driver may say more about them."""
    shown, wanted = ({card["name"]: card["attributes"] for card in cards} for cards in (published, devices(hardware)))
    if shown.keys() != wanted.keys():
        return [f"its ResourceSlices have the cards {sorted(shown)}, and not {sorted(wanted)}"]
    return [
        f"the attribute {key} of {name} is {shown[name].get(key)}, and not {value}"
        for name, attributes in wanted.items()
        for key, value in attributes.items()
        if shown[name].get(key) != value
    ]


def why_unprepared(claim: Obj | None, hardware: Hardware) -> str:
    """Returns why the claim cannot be prepared, or the empty string if the node has all of its devices."""
    if not claim or not (results := dra.allocated(claim)):
        return "it is not allocated"
    on_node = {(hardware.node, device["name"]) for device in devices(hardware)}
    results = [result for result in results if result["driver"] == dra.DRIVER]
    if missing := [result for result in results if (result["pool"], result["device"]) not in on_node]:
        return f"this node has no device {missing[0]['pool']}/{missing[0]['device']}"
    return ""


def why_waiting(api: Api, pod: Obj, prepare: Callable[[Obj], str]) -> str:
    """Returns why the pod cannot start yet. A kubelet waits until each claim is reserved for the pod, and prepared."""
    for name in dra.claim_names(pod):
        claim = api.get(dra.RESOURCE_CLAIM, name, objects.namespace(pod)) if name else None
        is_reserved = claim and objects.uid(pod) in dra.consumers(claim)
        if reason := prepare(claim) if claim and is_reserved else "it is not reserved for the pod":
            return f"ResourceClaim {name or 'from a template'}: {reason}"
    return ""


class Publisher:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._published: list[Obj] = []

    def publish(self, node: Obj, hardware: Hardware) -> None:
        wanted = [] if hardware.plugin == dra.REAL_DRIVER else devices(hardware)
        if wanted == self._published:
            return
        name = objects.name(node)
        pool = {"name": name, "generation": time.time_ns() // 10**6, "resourceSliceCount": 1}
        spec = {"driver": dra.DRIVER, "nodeName": name, "pool": pool, "devices": wanted}
        manifest = dra.RESOURCE_SLICE.new(f"{name}-{dra.DRIVER}", spec=spec)
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": objects.uid(node), "controller": True}
        manifest["metadata"]["ownerReferences"] = [owner]
        (self._api.apply if wanted else self._api.delete)(manifest)
        self._published = wanted
