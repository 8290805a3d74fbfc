"""Sabotage of the requests for devices other than whole cards."""

from gpu_conformance.components.hami.devices import MEMORY
from gpu_conformance.devices import dra, mig
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from proof.sabotage import Sabotage, altering, altering_pods, main_limits

_CLAIMS = (dra.RESOURCE_CLAIM.name, dra.CLAIM_TEMPLATE.name)


def _request(claim: Obj) -> Obj:
    request: Obj = claim["spec"].get("spec", claim["spec"])["devices"]["requests"][0]
    return request


@altering(*_CLAIMS, what="a claim's selectors are ignored")
def selectors_ignored(claim: Obj) -> None:
    _request(claim)["exactly"]["selectors"] = []


@altering(dra.RESOURCE_CLAIM.name, what="a shared claim takes a device for each pod")
def shared_counted_twice(claim: Obj) -> None:
    _request(claim)["exactly"]["count"] = 2


@altering(*_CLAIMS, what="a claim for all devices gets one")
def all_taken_for_one(claim: Obj) -> None:
    _request(claim)["exactly"].pop("allocationMode", None)


@altering("Queue", what="a queue does not count claims")
def claims_are_free(queue: Obj) -> None:
    queue["spec"]["resources"]["gpu"] |= {"quota": -1, "limit": -1}


@altering_pods("a request for a large instance gets a smaller one")
def smaller_instance(pod: Obj) -> None:
    if main_limits(pod).pop(mig.resource("3g.40gb"), None):
        main_limits(pod)[mig.resource(mig.USUAL)] = "1"


@altering_pods("the instances of a new partition are not found")
def new_partition_unseen(pod: Obj) -> None:
    if main_limits(pod).pop(mig.resource("3g.20gb"), None):
        main_limits(pod)[mig.resource("3g.40gb")] = "2"


def taken_for(resource: str) -> Sabotage:
    def alter(pod: Obj) -> None:
        if main_limits(pod).pop(NVIDIA, None):
            main_limits(pod)[resource] = "1"

    return altering_pods(f"a request for a whole card is met with {resource}")(alter)


@altering_pods("a request for a whole card is not counted beside DRA devices")
def whole_card_is_free(pod: Obj) -> None:
    main_limits(pod).pop(NVIDIA, None)


@altering_pods("a pod's claims are not counted")
def claims_unseen(pod: Obj) -> None:
    pod["spec"].pop("resourceClaims", None)
    for container in objects.containers(pod):
        container["resources"].pop("claims", None)


@altering_pods("a request for memory gets too small an instance")
def instance_too_small(pod: Obj) -> None:
    if MEMORY in main_limits(pod):
        main_limits(pod)[MEMORY] = "8000"


@altering("ClusterQueue", *_CLAIMS, what="a claim is charged twice")
def charged_twice(obj: Obj) -> None:
    if obj.get("kind") in _CLAIMS:
        _request(obj)["exactly"]["count"] = 2
    for group in objects.dig(obj, "spec", "resourceGroups", default=()):
        group["flavors"][0]["resources"][0]["nominalQuota"] = 2
