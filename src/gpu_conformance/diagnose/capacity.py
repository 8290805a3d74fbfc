"""How many pods of one shape the nodes hold: now, and if they were empty."""

import functools
import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.devices.scheme import Amount, CardScheme, Holding
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.claims import node_held_for_volume
from gpu_conformance.diagnose.placement import constraints, obstacle
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.kube.requests import requests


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


def holding(pod: Obj) -> Holding | None:
    """Of NVIDIA's GPUs, which are all that a diagnosis counts."""
    return next((each for each in registry.devices().known_holdings(pod) if each.resource == NVIDIA), None)


def is_fraction(pod: Obj) -> bool:
    """It takes parts of cards without asking the kubelet for any."""
    return bool((held := holding(pod)) and not held.count)


def gpu_share(pod: Obj) -> float:
    """Whole GPUs, or a fraction on all its cards. A share given as memory counts as none."""
    return held.gpus if (held := holding(pod)) else 0


@functools.cache
def _card_schemes() -> dict[str, CardScheme]:
    schedulers = [each for each in registry.adapters().values() if issubclass(each, Scheduling)]
    return {each.scheduler_name: each.devices for each in schedulers if isinstance(each.devices, CardScheme)}


def card_scheme(pod: Obj) -> CardScheme | None:
    """Where the pod's scheduler fits it card by card."""
    return _card_schemes().get(dig(pod, "spec", "schedulerName"))


def card_usage(scheme: CardScheme, pods: list[Obj]) -> dict[str, Amount]:
    used: dict[str, Amount] = defaultdict(Amount)
    for card, amount in (pair for pod in pods for pair in scheme.amounts(pod).items()):
        used[card] += amount
    return dict(used)


@functools.lru_cache(maxsize=1)
def capacity_of(view: View) -> "Capacity":
    return Capacity(view)


class Capacity:
    def __init__(self, view: View) -> None:
        self._view = view
        self._nodes = [node for node in view.all(types.NODE) if objects.allocatable(node, NVIDIA) > 0]
        self._cards = {objects.name(node): registry.devices().offer(node).cards for node in self._nodes}
        self._knows_cards = () not in self._cards.values()
        bound = [pod for pod in view.all(types.POD) if objects.occupies_node(pod)]
        self._card_use = {scheme: card_usage(scheme, bound) for scheme in _card_schemes().values()}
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
        return self._view.knows_all(types.NODE) and (self._knows_cards or not card_scheme(pod))

    def room(self, pod: Obj) -> Room:
        spec, wanted = pod.get("spec", {}), requests(pod)
        scheme = card_scheme(pod)
        name = scheme.name if scheme else ""
        shape = json.dumps([constraints(spec), wanted, name])
        if shape not in self._rooms:
            room = self._rooms[shape] = Room()
            for node in self.labelled(spec.get("nodeSelector", {})) or self._nodes:
                unregistered = scheme and not self._cards[objects.name(node)]
                if reason := obstacle(node, spec) or (f"no cards registered with {name}" if unregistered else ""):
                    room.obstacles[reason] += 1
                else:
                    self._add(room, node, wanted, scheme)
        return self._rooms[shape]

    def _add(self, room: Room, node: Obj, wanted: dict[str, float], scheme: CardScheme | None) -> None:
        name, each = objects.name(node), wanted.get(NVIDIA) or 1
        used = self.used(name).copy()
        for pod in self._held[name]:
            used.update(requests(pod))
        if scheme:
            in_use = self._card_use[scheme]
            healthy = [card for card in self._cards[name] or () if card.healthy]
            room.largest_card = max([room.largest_card, *(card.size.memory for card in healthy)])
            total = sum(scheme.takes(card, Amount(), wanted) for card in healthy)
            free: float = sum(scheme.takes(card, in_use.get(card.uuid, Amount()), wanted) for card in healthy)
        else:
            total = objects.allocatable(node, NVIDIA)
            free = max(total - used[NVIDIA], 0)
        now = _times(free, each)
        offered = dig(node, "status", "allocatable", default={})
        for resource, amount in (wanted | ({"pods": 1} if "pods" in offered else {})).items():
            if now and resource != NVIDIA and not (scheme and resource in scheme.more_resources):
                fitting = _times(objects.quantity(offered.get(resource, "0")) - used[resource], amount)
                room.short_of.update([resource] if fitting < now else [])
                now = min(now, fitting)
        room.nodes.append(name)
        room.open_nodes += [name] if now else []
        room.total, room.free = room.total + total, room.free + free
        room.largest, room.most_free = max(room.largest, total), max(room.most_free, free)
        room.now, room.ever = room.now + now, room.ever + _times(total, each)


def _times(available: float, each: float) -> int:
    return max(math.floor(min(available / each, 1e9) + 1e-9), 0)
