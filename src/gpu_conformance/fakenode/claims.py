"""What a DRA driver does with a claim before its pod starts."""

from gpu_conformance.devices import dra
from gpu_conformance.fakenode import slices
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj


def why_unprepared(claim: Obj | None, hardware: Hardware) -> str:
    """The empty string where the node has every device of the claim."""
    if not claim or not (given := dra.allocated(claim)):
        return "it is not allocated"
    own = {(hardware.node, each["name"]) for each in slices.devices(hardware)}
    if strange := [each for each in given if (each["pool"], each["device"]) not in own]:
        return f"this node has no device {strange[0]['pool']}/{strange[0]['device']}"
    return ""


def why_waiting(api: Api, pod: Obj, hardware: Hardware) -> str:
    """As a kubelet, which starts a pod only when each of its claims is reserved for it, and prepared."""
    for name in dra.claim_names(pod):
        claim = api.get(dra.RESOURCE_CLAIM, name, objects.namespace(pod)) if name else None
        is_reserved = claim and objects.uid(pod) in dra.consumers(claim)
        if reason := why_unprepared(claim, hardware) or ("" if is_reserved else "it is not reserved for the pod"):
            return f"ResourceClaim {name or 'from a template'}: {reason}"
    return ""
