"""HAMi's cards and shares of them, as its annotations on nodes and pods record them."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping

from gpu_conformance.devices.scheme import Amount, Card, CardScheme, Holding, Offer
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Work

MEMORY, MEMORY_PERCENT, CORES = "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"
REGISTER = "hami.io/node-nvidia-register"
HANDSHAKE = "hami.io/node-handshake"
LOCK = "hami.io/mutex.lock"
ASSIGNED_NODE = "hami.io/vgpu-node"
ALLOCATED = "hami.io/vgpu-devices-allocated"
TO_ALLOCATE = "hami.io/vgpu-devices-to-allocate"
MIG_INSTANCES = "hami.io/vgpu-mig-allocations"
BIND_PHASE = "hami.io/bind-phase"
_OLD_ALLOCATED = "hami.sh/vgpu-devices-allocated"
_OLD_FIELDS = ("id", "count", "devmem", "devcore", "type", "numa", "health")


def cards_of(node: Obj | None) -> tuple[Card, ...]:
    """Reads the annotation as JSON, or as older releases' comma-separated list. Returns no cards if it is invalid."""
    text = objects.dig(node, "metadata", "annotations", REGISTER, default="")
    try:
        if text.startswith("["):
            entries = json.loads(text)
        else:
            entries = [dict(zip(_OLD_FIELDS, entry.split(","), strict=False)) for entry in text.split(":") if entry]
        return tuple(
            Card(
                str(entry["id"]),
                str(entry.get("type", "")),
                Amount(*(_whole(entry.get(key, 0)) for key in ("devmem", "devcore", "count"))),
                entry.get("health") in (True, "true"),
            )
            for entry in entries
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return ()


def grants(pod: Obj) -> list[list[tuple[str, Amount]]]:
    """Returns each container's cards. From v2.9.0, init containers come first; before that, they are left out."""
    notes = objects.annotations(pod)
    text = notes.get(ALLOCATED) or notes.get(_OLD_ALLOCATED)
    return [
        [
            (fields[0], Amount(_whole_or_0(fields[2]), _whole_or_0(fields[3]), 1))
            for fields in (device.split(",") for device in entry.split(":"))
            if len(fields) >= 4 and fields[0]
        ]
        for entry in (text.removesuffix(";").split(";") if text else ())
    ]


def amounts(pod: Obj, *, is_starting: bool = False) -> dict[str, Amount]:
    """Sums the concurrent containers' amounts by card. While the pod starts, init containers count one at a time."""
    init, entries = objects.dig(pod, "spec", "initContainers", default=[]), grants(pod)
    is_listed = len(entries) >= len(init) + len(objects.dig(pod, "spec", "containers", default=()))
    # The list ends with the last container that has a card.
    asking = [bool(objects.container_request(container, NVIDIA)) for container in objects.containers(pod)]
    is_listed |= any(asking[: len(init)]) and sum(map(bool, entries)) == sum(asking)
    listed = init[: len(entries)] if is_listed else []
    brief = {index for index, container in enumerate(listed) if container.get("restartPolicy") != "Always"}
    held: dict[str, Amount] = defaultdict(Amount)
    for card, amount in (grant for index, entry in enumerate(entries) if index not in brief for grant in entry):
        held[card] += amount
    for card, amount in (grant for index in brief if is_starting for grant in entries[index]):
        held[card] = held[card].peak(amount)
    return dict(held)


class Shares(CardScheme):
    name, resource, has_fractions = "hami", NVIDIA, True
    more_resources, memory_resource = (MEMORY, MEMORY_PERCENT, CORES), MEMORY

    def offer(self, node: Obj) -> Offer:
        if REGISTER not in objects.annotations(node):
            return Offer()
        return Offer.of_cards(cards_of(node), is_advertised=bool(objects.allocatable(node, self.resource)))

    def ask(self, template: Obj, work: Work, card_memory: int) -> None:
        percent = round(work.share * 100) if isinstance(work.share, float | int) else work.share
        asked = {MEMORY_PERCENT: percent, MEMORY: work.memory, CORES: work.cores}
        self.ask_for_cards(template, work).update({key: str(size) for key, size in asked.items() if size is not None})

    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        is_marked = not objects.annotations(pod).keys().isdisjoint((ALLOCATED, _OLD_ALLOCATED, ASSIGNED_NODE))
        if not is_marked and objects.resources_of(pod).isdisjoint(self.more_resources):
            return None
        return Holding.of_amounts(self.resource, pod, amounts(pod), cards_of(node), ASSIGNED_NODE)

    def amounts(self, pod: Obj) -> dict[str, Amount]:
        return amounts(pod, is_starting=objects.phase(pod) == "Pending")

    def takes(self, card: Card, used: Amount, wanted: Mapping[str, float]) -> bool:
        """HAMi gives a pod that names no memory the whole card's."""
        memory = wanted.get(MEMORY) or card.size.memory * min(wanted.get(MEMORY_PERCENT, 100), 100) // 100
        cores = min(wanted.get(CORES, 0), 100)
        return (
            used.memory + memory <= card.size.memory
            and used.cores + max(cores, 1) <= (card.size.cores or 100)
            and used.sharers < (1 if cores == 100 else card.size.sharers)
        )

    def is_locked(self, node: Obj) -> bool:
        return LOCK in objects.annotations(node)


SHARES = Shares()


def _whole(value: str | float) -> int:
    return math.trunc(float(value))


def _whole_or_0(text: str) -> int:
    try:
        return _whole(text)
    except (ValueError, OverflowError):
        return 0
