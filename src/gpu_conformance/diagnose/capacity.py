"""How many pods of one shape the nodes hold: now, and if they were empty."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.objects import GPU, dig
from gpu_conformance.diagnose import cards, types
from gpu_conformance.diagnose.cards import Card, Share
from gpu_conformance.diagnose.claims import node_held_for_volume
from gpu_conformance.diagnose.placement import affinity_terms, obstacle
from gpu_conformance.diagnose.scalars import cached_quantity, number_or
from gpu_conformance.diagnose.view import View

HAMI_SCHEDULER = "hami-scheduler"
_PER_CARD = (cards.MEMORY, cards.MEMORY_PERCENT, cards.CORES)


@dataclass
class Room:
    """Totals over the GPU nodes that a pod may use. `now` and `ever` count pods of its shape."""

    nodes: list[str] = field(default_factory=list)
    obstacles: Counter[str] = field(default_factory=Counter)
    open_nodes: list[str] = field(default_factory=list)
    total: float = 0
    free: float = 0
    largest: float = 0
    most_free: float = 0
    largest_card: float = 0
    now: int = 0
    ever: int = 0
    short_of: set[str] = field(default_factory=set)


def requests(pod: Obj) -> dict[str, float]:
    """What a pod or a template needs at its peak. Unlike a GPU, CPU and memory may be requested below their limit."""
    total: dict[str, float] = defaultdict(float)
    peak: dict[str, float] = defaultdict(float)
    for role in ("initContainers", "containers"):
        for container in dig(pod, "spec", role, default=()):
            given = container.get("resources", {})
            for resource, text in (given.get("limits", {}) | given.get("requests", {})).items():
                if role == "containers" or container.get("restartPolicy") == "Always":
                    total[resource] += cached_quantity(text)
                else:
                    peak[resource] = max(peak[resource], total[resource] + cached_quantity(text))
    return {resource: most for resource in total if (most := max(total[resource], peak[resource])) > 0}


def is_fraction(pod: Obj) -> bool:
    return not objects.annotations(pod).keys().isdisjoint(("gpu-fraction", "gpu-memory"))


def gpu_share(pod: Obj) -> float:
    """Whole GPUs, or a KAI fraction on all its devices. A share given as memory counts as none."""
    annotations = objects.annotations(pod)
    devices = number_or(annotations.get("gpu-fraction-num-devices"), 1)
    return number_or(annotations.get("gpu-fraction"), 0) * devices or requests(pod).get(GPU, 0)


class Capacity:
    def __init__(self, view: View) -> None:
        self._view = view
        self._nodes = [node for node in view.all(types.NODE) if objects.allocatable(node) > 0]
        self._cards = {objects.name(node): cards.cards_of(node) for node in self._nodes}
        self._knows_cards = not any(map(cards.has_unknown_cards, self._nodes))
        self._card_use = cards.card_usage([pod for pod in view.all(types.POD) if objects.occupies_node(pod)])
        self._by_label: dict[tuple[str, str], list[Obj]] = defaultdict(list)
        for node in self._nodes:
            for label in objects.labels(node).items():
                self._by_label[label].append(node)
        self._held: dict[str, list[Obj]] = defaultdict(list)
        for pod in view.all(types.POD):
            if node_name := node_held_for_volume(view, pod):
                self._held[node_name].append(pod)
        self._used: dict[str, Counter[str]] = {}
        self._rooms: dict[str, Room] = {}

    def used(self, node: str) -> Counter[str]:
        if node not in self._used:
            self._used[node] = Counter(pods=len(self._view.pods_on(node)))
            for pod in self._view.pods_on(node):
                self._used[node].update(requests(pod))
        return self._used[node]

    def labelled(self, selector: dict[str, str]) -> list[Obj]:
        """The GPU nodes that have all these labels."""
        fewest = min((self._by_label.get(label, []) for label in selector.items()), key=len, default=self._nodes)
        return [node for node in fewest if selector.items() <= objects.labels(node).items()]

    def can_judge(self, pod: Obj) -> bool:
        by_hami = dig(pod, "spec", "schedulerName") == HAMI_SCHEDULER
        return self._view.knows_all(types.NODE) and (self._knows_cards or not by_hami)

    def room(self, pod: Obj) -> Room:
        spec, wanted = pod.get("spec", {}), requests(pod)
        by_hami = spec.get("schedulerName") == HAMI_SCHEDULER
        shape = json.dumps([spec.get("nodeSelector"), spec.get("tolerations"), affinity_terms(spec), wanted, by_hami])
        if shape not in self._rooms:
            room = self._rooms[shape] = Room()
            for node in self.labelled(spec.get("nodeSelector", {})) or self._nodes:
                unregistered = by_hami and not self._cards[objects.name(node)]
                if reason := obstacle(node, spec) or ("no cards registered with HAMi" if unregistered else ""):
                    room.obstacles[reason] += 1
                else:
                    self._add(room, node, wanted, by_hami)
        return self._rooms[shape]

    def _add(self, room: Room, node: Obj, wanted: dict[str, float], by_hami: bool) -> None:
        name, each = objects.name(node), wanted.get(GPU) or 1
        used = self.used(name).copy()
        for pod in self._held[name]:
            used.update(requests(pod))
        if by_hami:
            healthy = [card for card in self._cards[name] if card.healthy]
            room.largest_card = max([room.largest_card, *(card.size.memory for card in healthy)])
            total = sum(_takes(card, Share(), wanted) for card in healthy)
            free: float = sum(_takes(card, self._card_use.get(card.uuid, Share()), wanted) for card in healthy)
        else:
            total = objects.allocatable(node)
            free = max(total - used[GPU], 0)
        now = _times(free, each)
        offered = dig(node, "status", "allocatable", default={})
        for resource, amount in (wanted | ({"pods": 1} if "pods" in offered else {})).items():
            if now and resource != GPU and not (by_hami and resource in _PER_CARD):
                fitting = _times(cached_quantity(offered.get(resource, "0")) - used[resource], amount)
                room.short_of.update([resource] if fitting < now else [])
                now = min(now, fitting)
        room.nodes.append(name)
        room.open_nodes += [name] if now else []
        room.total, room.free = room.total + total, room.free + free
        room.largest, room.most_free = max(room.largest, total), max(room.most_free, free)
        room.now, room.ever = room.now + now, room.ever + _times(total, each)


def _times(available: float, each: float) -> int:
    return max(math.floor(min(available / each, 1e9) + 1e-9), 0)


def _takes(card: Card, used: Share, wanted: dict[str, float]) -> bool:
    """HAMi gives a pod that names no memory the whole card's."""
    memory = wanted.get(cards.MEMORY) or card.size.memory * min(wanted.get(cards.MEMORY_PERCENT, 100), 100) // 100
    cores = min(wanted.get(cards.CORES, 0), 100)
    return (
        used.memory + memory <= card.size.memory
        and used.cores + max(cores, 1) <= (card.size.cores or 100)
        and used.sharers < (1 if cores == 100 else card.size.sharers)
    )
