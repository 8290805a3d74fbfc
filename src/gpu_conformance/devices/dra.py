"""Cards by Dynamic Resource Allocation, as NVIDIA's driver publishes them."""

from collections import Counter
from collections.abc import Iterable

from gpu_conformance.devices.scheme import Holding, Offer, Scheme, cards_by_container
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj, define
from gpu_conformance.model.work import WORK, DeviceRequest, Submission, Work

_API = "resource.k8s.io/v1"
DEVICE_CLASS = define(_API, "DeviceClass", "deviceclasses", namespaced=False)
RESOURCE_SLICE = define(_API, "ResourceSlice", "resourceslices", namespaced=False)
RESOURCE_CLAIM = define(_API, "ResourceClaim", "resourceclaims")
CLAIM_TEMPLATE = define(_API, "ResourceClaimTemplate", "resourceclaimtemplates")
DRIVER = "gpu.nvidia.com"
"""Also the name of the class of whole cards."""
GPUS = "gpu-conformance.io/claimed-gpus"
"""The annotation with a test pod's part of the devices in its claims, which the pod itself does not show."""
_IS_A_CARD = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
CLASS_OF_CARDS = DEVICE_CLASS.new(DRIVER, spec={"selectors": [{"cel": {"expression": _IS_A_CARD}}]})


def _node_of_slice(resource_slice: Obj) -> str:
    return objects.text(resource_slice, "spec", "nodeName")


def published(cache: Cache, node: str) -> list[Obj]:
    slices = [each["spec"] for each in cache.lookup(RESOURCE_SLICE, _node_of_slice, node)]
    devices = [device for each in slices if each["driver"] == DRIVER for device in each.get("devices") or ()]
    return list(filter(_is_card, devices))


def cards_by_node(slices: Iterable[Obj]) -> Counter[str]:
    own = [each for each in slices if each["spec"]["driver"] == DRIVER]
    return Counter(
        _node_of_slice(each) for each in own for device in each["spec"].get("devices") or () if _is_card(device)
    )


def _is_card(device: Obj) -> bool:
    return objects.text(device, "attributes", "type", "string") == "gpu"


def allocated(claim: Obj) -> list[Obj]:
    """Each has `request`, `driver`, `pool` and `device`."""
    return list(objects.dig(claim, "status", "allocation", "devices", "results", default=()))


def consumers(claim: Obj) -> list[str]:
    """The uids of the pods that it is reserved for."""
    return [each["uid"] for each in objects.dig(claim, "status", "reservedFor", default=())]


def claim_names(pod: Obj) -> list[str]:
    """The empty string stands for one that has yet to be made from its template."""
    made = objects.dig(pod, "status", "resourceClaimStatuses", default=())
    names = {each.get("name"): each.get("resourceClaimName", "") for each in made}
    asked = objects.dig(pod, "spec", "resourceClaims", default=())
    return [each.get("resourceClaimName") or names.get(each["name"], "") for each in asked]


class Claims(Scheme):
    """Each container has a claim of its own. An init container uses that of the main one."""

    name = layout = profile = "dra"
    resource = DRIVER

    def offer(self, node: Obj) -> Offer:
        return Offer()

    def offer_in(self, cache: Cache, node: Obj) -> Offer:
        return Offer(len(published(cache, objects.name(node))))

    def ask(self, template: Obj, work: Work, card_memory: int) -> None:
        if work.is_shared:
            raise CannotRun("a claim is for whole cards, so Work cannot have share, memory or cores")
        if work.init_gpus not in (0, work.gpus):
            raise CannotRun("an init container can only use the claim of a later one, so it must ask for as many")
        counts, is_common = _counts(work), bool(work.request and work.request.is_common)
        source = "resourceClaimName" if is_common else "resourceClaimTemplateName"
        owner = objects.labels(template)[WORK]
        for container in objects.containers(template):
            if (name := "main" if container["name"] == "init" else container["name"]) in counts:
                container["resources"]["claims"] = [{"name": name}]
        if counts:
            template["spec"]["resourceClaims"] = [{"name": name, source: f"{owner}-{name}"} for name in counts]
            template["metadata"]["annotations"][GPUS] = str(sum(counts.values()) / (work.pods if is_common else 1))

    def prerequisites(self, submission: Submission) -> list[Obj]:
        """With the pod's labels, because KAI wants to know the queue of a claim that is not made from a template."""
        request, made = submission.work.request or DeviceRequest(), []
        for container, count in _counts(submission.work).items():
            spec = {"devices": {"requests": [{"name": "gpus", **_request(request, count)}]}}
            kind, content = (RESOURCE_CLAIM, spec) if request.is_common else (CLAIM_TEMPLATE, {"spec": spec})
            name, labels = f"{submission.name}-{container}", objects.labels(submission.template)
            made.append(kind.new(name, submission.namespace, labels=labels, spec=content))
        return made

    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        """The kubelet counts nothing. The checker follows the claims, device by device."""
        gpus = objects.amount(objects.dig(pod, "metadata", "annotations", GPUS))
        return Holding(self.resource, 0, gpus) if gpus else None


DRA = Claims()


def _counts(work: Work) -> dict[str, int]:
    return {name: gpus for name, gpus in cards_by_container(work).items() if gpus and name != "init"}


def _request(request: DeviceRequest, count: int) -> Obj:
    def of_class(product: str) -> Obj:
        expression = f"device.attributes['{DRIVER}'].productName == {product!r}"
        amount = {"allocationMode": "All"} if request.takes_all else {"count": count}
        return {"deviceClassName": DRIVER, "selectors": [{"cel": {"expression": expression}}] * bool(product), **amount}

    if len(request.products) <= 1:
        return {"exactly": of_class(next(iter(request.products), ""))}
    return {"firstAvailable": [{"name": f"choice-{at}", **of_class(each)} for at, each in enumerate(request.products)]}
