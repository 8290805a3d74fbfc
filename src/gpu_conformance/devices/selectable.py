"""The schemes that `--devices`, a check's `devices` and `Work.devices` can name."""

from collections.abc import Iterable

from gpu_conformance.devices import mig, whole
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.whole import AMD, COUNT_LABEL, NVIDIA, REPLICAS_LABEL, WHOLE, WholeCards
from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.text import nearest

SHARED = f"{NVIDIA}.shared"
MIG = WholeCards("mig", mig.resource(mig.USUAL), layout="mig", profile="mig")
MIG_SINGLE = WholeCards("mig-single", NVIDIA, layout="mig-single", profile="mig")
TIME_SLICED = WholeCards("time-sliced", NVIDIA, layout="time-sliced", profile="time-sliced")
RENAMED = WholeCards("time-sliced-renamed", SHARED, layout="time-sliced-renamed", profile="time-sliced")
MPS = WholeCards("mps", NVIDIA, layout="mps", profile="time-sliced", most=1)
SELECTABLE: dict[str, Scheme] = {
    scheme.name: scheme for scheme in (WHOLE, MIG, MIG_SINGLE, TIME_SLICED, RENAMED, MPS, DRA, AMD)
}
REQUESTABLE = SELECTABLE | {
    f"mig-{name}": WholeCards(f"mig-{name}", mig.resource(name), profile="mig") for name in mig.PROFILES
}
"""The schemes that `Work.devices` can name: the selectable ones, and one for each MIG profile."""
RESOURCES = frozenset(scheme.resource for scheme in REQUESTABLE.values())
NAMED = "named"  # the layout of whole cards under a resource name from the settings


def named(name: str, resource: str) -> Scheme:
    return WholeCards(name, resource, layout=NAMED, profile=whole.OTHER_VENDORS)


def find(name: str, among: dict[str, Scheme], asker: str) -> Scheme:
    if name not in among:
        raise BadInput(f"{asker}: unknown devices {name!r}; {nearest(name, among)}")
    return among[name]


def scheme_of(node: Obj, among: Iterable[Scheme] = REQUESTABLE.values()) -> Scheme | None:
    """Infers the scheme from labels and resources, so never DRA. `nvidia.com/gpu` wins, then the most numerous."""
    labels = objects.labels(node)
    if objects.allocatable(node, NVIDIA):
        if "-MIG-" in labels.get(whole.PRODUCT_LABEL, ""):
            return MIG_SINGLE
        if labels.get(whole.SHARING_LABEL) == "mps":
            return MPS
        return WHOLE if labels.get(REPLICAS_LABEL, "1") in ("0", "1") else TIME_SLICED
    offered = [scheme for scheme in among if scheme.offer(node).gpus]
    return max(offered, key=lambda scheme: scheme.offer(node).gpus, default=None)


def offered_and_described(cache: Cache, node: Obj, resource: str) -> tuple[int, int]:
    """Returns how many devices the node offers, and the most that its capacity or labels say that it has."""
    if resource == DRA.resource:
        offered = DRA.offer_in(cache, node).gpus
        return offered, max(offered, whole.installed_cards(node, WHOLE))
    labels, is_sliced = objects.labels(node), resource in (NVIDIA, SHARED)
    count = labels.get(COUNT_LABEL if is_sliced else f"{resource}.count", "")
    replicas = labels.get(REPLICAS_LABEL, "1") if is_sliced else "1"
    labelled = int(count) * int(replicas) if count.isdecimal() and replicas.isdecimal() else 0
    return objects.allocatable(node, resource), max(objects.capacity(node, resource), labelled)
