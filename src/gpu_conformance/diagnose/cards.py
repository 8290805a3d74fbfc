"""HAMi's cards and shares of them, as its annotations on nodes and pods record them."""

import json
from collections import defaultdict
from dataclasses import dataclass

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.keys import HAMI_ALLOCATED
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.diagnose.scalars import number, number_or
from gpu_conformance.fakegpu.hami import REGISTER

MEMORY, MEMORY_PERCENT, CORES = "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"


@dataclass(frozen=True)
class Share:
    """Memory in MiB, cores in percent."""

    memory: float = 0
    cores: float = 0
    sharers: float = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.memory + other.memory, self.cores + other.cores, self.sharers + other.sharers)

    def peak(self, other: "Share") -> "Share":
        return Share(max(self.memory, other.memory), max(self.cores, other.cores), max(self.sharers, other.sharers))


@dataclass(frozen=True)
class Card:
    uuid: str
    product: str
    size: Share
    healthy: bool


def cards_of(node: Obj) -> list[Card]:
    """None of them where the node is not HAMi's, or its annotation cannot be read."""
    text = objects.annotations(node).get(REGISTER, "")
    keys = ("id", "count", "devmem", "devcore", "type", "numa", "health")
    try:
        if text.startswith("["):
            entries = json.loads(text)
        else:
            entries = [dict(zip(keys, entry.split(","), strict=False)) for entry in text.split(":") if entry]
        return [
            Card(
                str(entry["id"]),
                str(entry.get("type", "")),
                Share(*(number(entry.get(key, 0)) for key in ("devmem", "devcore", "count"))),
                entry.get("health") in (True, "true"),
            )
            for entry in entries
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []


def has_unknown_cards(node: Obj) -> bool:
    """HAMi's, and so with an allocatable count that is a multiple of its cards."""
    return REGISTER in objects.annotations(node) and not cards_of(node)


def shares_of(pod: Obj) -> dict[str, Share]:
    """What the pod holds of each card. Init containers count until they are done, one at a time."""
    inits = len(objects.dig(pod, "spec", "initContainers", default=()))
    entries = container_shares(pod)
    # Before v2.9.0 the annotation leaves init containers out.
    skipped = inits if len(entries) >= inits + len(objects.dig(pod, "spec", "containers", default=())) else 0
    held: dict[str, Share] = defaultdict(Share)
    for card, share in (pair for entry in entries[skipped:] for pair in entry):
        held[card] += share
    if objects.phase(pod) == "Pending":
        for card, share in (pair for entry in entries[:skipped] for pair in entry):
            held[card] = held[card].peak(share)
    return held


def container_shares(pod: Obj) -> list[list[tuple[str, Share]]]:
    annotations = objects.annotations(pod)
    text = annotations.get(HAMI_ALLOCATED) or annotations.get("hami.sh/vgpu-devices-allocated")
    return [
        [
            (fields[0], Share(number_or(fields[2], 0), number_or(fields[3], 0), 1))
            for fields in (device.split(",") for device in entry.split(":"))
            if len(fields) >= 4 and fields[0]
        ]
        for entry in (text.removesuffix(";").split(";") if text else ())
    ]


def card_usage(pods: list[Obj]) -> dict[str, Share]:
    used: dict[str, Share] = defaultdict(Share)
    for pod in pods:
        for card, share in shares_of(pod).items():
            used[card] += share
    return dict(used)
