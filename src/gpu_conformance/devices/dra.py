"""GPUs through Dynamic Resource Allocation (DRA), as NVIDIA's driver publishes them."""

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
DRIVER = "gpu.nvidia.com"  # also the DeviceClass for whole cards
EFA_CLASS = "efa.networking.k8s.aws"
REAL_DRIVER = "real-dra-driver"
"""The `Hardware.plugin` of a fake node on which a real driver runs."""
GPUS = "gpu-conformance.io/claimed-gpus"
"""The annotation with a test pod's share of the devices in its claims, which its spec does not show."""
_IS_A_CARD = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
CLASS_OF_CARDS = DEVICE_CLASS.new(DRIVER, spec={"selectors": [{"cel": {"expression": _IS_A_CARD}}]})


def _node_of_slice(resource_slice: Obj) -> str:
    return objects.text(resource_slice, "spec", "nodeName")


def _cards_in(resource_slice: Obj) -> list[Obj]:
    devices = objects.maps(resource_slice, "spec", "devices") if resource_slice["spec"]["driver"] == DRIVER else []
    return [device for device in devices if objects.text(device, "attributes", "type", "string") == "gpu"]


def published(cache: Cache, node: str) -> list[Obj]:
    slices = cache.lookup(RESOURCE_SLICE, _node_of_slice, node)
    return [card for resource_slice in slices for card in _cards_in(resource_slice)]


def cards_by_node(slices: Iterable[Obj]) -> Counter[str]:
    return Counter(_node_of_slice(resource_slice) for resource_slice in slices for _ in _cards_in(resource_slice))


def efa_by_node(slices: Iterable[Obj]) -> Counter[str]:
    """AWS's DRA driver for networks publishes every interface, and its DeviceClass selects those with this name."""
    return Counter(
        _node_of_slice(resource_slice)
        for resource_slice in slices
        for device in objects.maps(resource_slice, "spec", "devices")
        if objects.text(device, "attributes", "dra.net/pciDevice", "string") == "Elastic Fabric Adapter (EFA)"
    )


def allocated(claim: Obj) -> list[Obj]:
    """Returns the claim's allocation results, each with `request`, `driver`, `pool` and `device`."""
    return list(objects.dig(claim, "status", "allocation", "devices", "results", default=()))


def consumers(claim: Obj) -> list[str]:
    return [consumer["uid"] for consumer in objects.dig(claim, "status", "reservedFor", default=())]


def claim_names(pod: Obj) -> list[str]:
    """Returns the names of the pod's claims. A name is empty until the claim is created from its template."""
    made = objects.dig(pod, "status", "resourceClaimStatuses", default=())
    names = {status.get("name"): status.get("resourceClaimName", "") for status in made}
    asked = objects.dig(pod, "spec", "resourceClaims", default=())
    return [claim.get("resourceClaimName") or names.get(claim["name"], "") for claim in asked]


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
        """Returns the claims or claim templates. They get the pod's labels, from which KAI learns a claim's queue."""
        request, made = submission.work.request or DeviceRequest(), []
        for container, count in _counts(submission.work).items():
            spec = {"devices": {"requests": [{"name": "gpus", **_request(request, count)}]}}
            kind, content = (RESOURCE_CLAIM, spec) if request.is_common else (CLAIM_TEMPLATE, {"spec": spec})
            name, labels = f"{submission.name}-{container}", objects.labels(submission.template)
            made.append(kind.new(name, submission.namespace, labels=labels, spec=content))
        return made

    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        """The kubelet counts no resource for a claim. The rules follow the claims, device by device."""
        gpus = objects.amount(objects.dig(pod, "metadata", "annotations", GPUS))
        return Holding(self.resource, 0, gpus) if gpus else None


DRA = Claims()


def _counts(work: Work) -> dict[str, int]:
    return {name: gpus for name, gpus in cards_by_container(work).items() if gpus and name != "init"}


def _request(request: DeviceRequest, count: int) -> Obj:
    def of_class(product: str) -> Obj:
        expression = f"device.attributes['{DRIVER}'].productName == {product!r}"
        amount = {"allocationMode": "All"} if request.takes_all else {"count": count}
        selectors = [{"cel": {"expression": expression}}] if product else []
        return {"deviceClassName": DRIVER, "selectors": selectors, **amount}

    if len(request.products) <= 1:
        return {"exactly": of_class(next(iter(request.products), ""))}
    choices = [{"name": f"choice-{index}", **of_class(product)} for index, product in enumerate(request.products)]
    return {"firstAvailable": choices}
