"""Compares nodes of one type. The node with the most devices is the reference, as most of a group may be faulty."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gpu_conformance.adapter import registry
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Severity, Symptom, gpus, some
from gpu_conformance.diagnose.scalars import number_or
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.keys import INSTANCE_TYPE
from gpu_conformance.kube.objects import dig


@dataclass(frozen=True)
class _Peer:
    name: str
    product: str
    instance_type: str
    is_shared: bool
    count: int | None
    addresses: frozenset[str]
    mlx5: list[str] | None


def observe(view: View) -> Iterator[Symptom]:
    peers = [_peer(view, name) for name in sorted({*view.machines, *map(objects.name, view.all(types.NODE))})]
    products = {peer.product for peer in peers if peer.product}
    # nvidia-smi's table cuts a long name short, and a bare log names no product.
    whole = {product: [other for other in products if other.startswith(product)] for product in {*products, ""}}
    groups = defaultdict(list)
    for peer in peers:
        longer = [other for other in whole[peer.product] if other != peer.product]
        is_cut = not peer.product or peer.product.endswith("-")
        product = longer[0] if is_cut and len(longer) == 1 else peer.product
        groups[product, peer.instance_type, peer.is_shared].append(peer)
    for (product, *_), group in groups.items():
        if product:
            yield from _missing_gpus(view, [peer for peer in group if peer.count is not None])
        for by_address in (True, False):
            yield from _missing_mlx5(group, by_address)


def _peer(view: View, name: str) -> _Peer:
    machine, node = view.machines.get(name), view.get(types.NODE, name) or {"metadata": {}}
    labels, named = objects.labels(node), registry.devices().offer(node).cards
    cards = named or ()
    seen = machine.gpus if machine else []
    products = [gpu.product for gpu in seen] + [labels.get(f"{NVIDIA}.product", "")] + [card.product for card in cards]
    product = next(filter(None, products), "").replace(" ...", " ").replace("...", " ").replace(" ", "-")
    capacity = objects.capacity(node, NVIDIA)
    labelled = int(number_or(labels.get(f"{NVIDIA}.count"), 0))
    has_mig = any(key.startswith("nvidia.com/mig-") for key in dig(node, "status", "capacity", default=()))
    if machine and machine.gpu_count is not None:
        count = machine.gpu_count
    elif named == () or "MIG" in product or has_mig:
        count = None
    else:
        # Time slicing multiplies the capacity, and the label can outlive a GPU.
        count = len(cards) or min(filter(None, (labelled, capacity)), default=None)
    addresses = frozenset(gpu.address for gpu in seen if gpu.address)
    addresses = addresses if len(addresses) == count else frozenset()
    instance_type, mlx5 = labels.get(INSTANCE_TYPE, ""), machine.mlx5 if machine else None
    return _Peer(name, product.removesuffix("-SHARED"), instance_type, bool(cards), count, addresses, mlx5)


def _missing_gpus(view: View, group: list[_Peer]) -> Iterator[Symptom]:
    most = max((peer.count or 0 for peer in group), default=0)
    full = [peer for peer in group if peer.count == most]
    layouts = [layout for layout, _ in Counter(peer.addresses for peer in full if peer.addresses).most_common(10)]
    full_names = some(peer.name for peer in full)
    for peer in group:
        count = peer.count or 0
        if count == most:
            continue
        evidence = f"{gpus(count)} ({peer.product}), against {most} on {full_names}"
        # Addresses mean something only between machines of one layout.
        if layout := next((layout for layout in layouts if peer.addresses and peer.addresses < layout), None):
            evidence += f"; missing: {', '.join(sorted(layout - peer.addresses))}"
        severity: Severity | None = None
        lacks_only_the_last = not layout or max(peer.addresses) < min(layout - peer.addresses)
        may_be_cut = peer.name in view.machines and view.machines[peer.name].may_have_more and lacks_only_the_last
        if not peer.instance_type and count and count * 2 <= most:
            evidence += "; it may be a smaller machine"
            severity = "warning" if layout and not may_be_cut and not view.get(types.NODE, peer.name) else "info"
        elif may_be_cut:
            evidence += "; its table ends without the list of processes, and may be cut short"
            severity = "warning"
        yield Symptom("gpu-missing", f"Node {peer.name}", evidence, severity=severity)


def _missing_mlx5(group: list[_Peer], by_address: bool) -> Iterator[Symptom]:
    """A listing has either PCI addresses or device names, and only listings of the same form can be compared."""
    devices = {
        peer.name: {device for device in peer.mlx5 if (":" in device) == by_address}
        for peer in group
        if peer.mlx5 is not None and (not peer.mlx5 or (":" in min(peer.mlx5)) == by_address)
    }
    fullest = max(devices, key=lambda name: len(devices[name]), default="")
    for name, own in devices.items():
        if len(own) < len(devices[fullest]):
            evidence = f"{len(own)} mlx5 devices, against {len(devices[fullest])} on {fullest}"
            missing = f"; missing: {some(sorted(devices[fullest] - own), 12)}" if own < devices[fullest] else ""
            yield Symptom("mlx5-missing", f"Node {name}", evidence + missing)
