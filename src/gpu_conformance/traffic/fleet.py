"""Many stand-in nodes for one case, and requests and waits that suit thousands of objects."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from gpu_conformance.adapter import registry
from gpu_conformance.fakenode.inventory import HARDWARE, NODE_IMAGE, POOL
from gpu_conformance.fakenode.names import DOMAIN, padded
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import HOSTNAME, NODE, POD, Obj
from gpu_conformance.kube.waits import Condition, Seen, eventually, step
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.threads import for_each

FLEET = "gpu-conformance.io/fleet"
CARDS = 8
_INHERITED = ("kubernetes.io/os", "kubernetes.io/arch", POOL)


@dataclass
class Countdown:
    left: Callable[[], float]
    _least: float = math.inf
    _since: float = field(default_factory=time.monotonic)

    def seconds_stuck(self) -> float:
        if (left := self.left()) < self._least:
            self._least, self._since = left, time.monotonic()
        return time.monotonic() - self._since


def count_down(expectation: str, cache: Cache, left: Callable[[], float], state: Callable[[], str]) -> None:
    """Waits until nothing is left. It limits only the time without progress, so it suits any size and machine."""
    countdown = Countdown(left)

    def look() -> Seen:
        with cache.changed:
            if not left():
                return Seen(True)
            if countdown.seconds_stuck() < cache.limits.timer:
                return Seen(False)
            return Seen(False, f"no progress for {cache.limits.timer:g} s\n{state()}", final=True)

    # It polls, because checking after each of thousands of events would cost more than the events do.
    eventually(Condition(expectation, cache, look, polls=True), math.inf)


@dataclass(frozen=True)
class Fleet:
    nodes: tuple[str, ...]
    selector: dict[str, str]

    @property
    def gpus(self) -> int:
        return CARDS * len(self.nodes)


@contextlib.contextmanager
def stand_in_nodes(scheduler: Scheduler, count: int, name_length: int = 0) -> Iterator[Fleet]:
    """Makes new nodes of eight GPUs the scheduler's pool, and removes them when the block ends."""
    cluster, component, pool = scheduler.scope.cluster, scheduler.component, scheduler.pool
    prefix, usual, members = scheduler.scope.prefix, pool.nodes, cluster.pools[component.pool]
    names = [f"{prefix}-node{number}.{DOMAIN}" for number in range(count)]
    fleet = Fleet(tuple(padded(name, name_length) if name_length else name for name in names), {FLEET: prefix})
    waiting = set(fleet.nodes)

    def not_ready() -> int:
        for name in list(waiting):
            if (node := cluster.cache.get(NODE, name)) and pool.scheme.offer(node).gpus == CARDS:
                waiting.remove(name)
        return len(waiting)

    try:
        with step(f"add {count} nodes"):
            for_each(lambda name: cluster.api.create(_node(name, fleet, scheduler)), fleet.nodes)
            count_down("the new nodes offer their GPUs", cluster.cache, not_ready, lambda: f"{min(waiting)} does not")
            cluster.pools[component.pool] = members + fleet.nodes
            eventually(component.knows_nodes(cluster), cluster.limits.timer)
        pool.nodes = list(fleet.nodes)
        yield fleet
    finally:
        cluster.pools[component.pool], pool.nodes = members, usual
        _remove(fleet, scheduler)


def _node(name: str, fleet: Fleet, scheduler: Scheduler) -> Obj:
    """Copies the pool's first node, but without operands, which would outnumber the pods under test."""
    first = scheduler.pool.nodes[0]
    model, hardware = scheduler.pool.node(first), scheduler.pool.hardware(first)
    plugin = NODE_IMAGE if scheduler.component.pool == COMMON_POOL else hardware.plugin
    hardware = replace(hardware, node=name, plugin=plugin).with_cards(CARDS)
    inherited = {key: value for key, value in objects.labels(model).items() if key in _INHERITED}
    labels = (
        inherited | fleet.selector | {HOSTNAME: name.partition(".")[0], **registry.node_agents().first_labels(hardware)}
    )
    spec = {"taints": objects.dig(model, "spec", "taints", default=[])}
    return NODE.new(name, labels=labels, annotations={HARDWARE: hardware.to_json()}, spec=spec)


def _remove(fleet: Fleet, scheduler: Scheduler) -> None:
    api, cache = scheduler.scope.cluster.api, scheduler.scope.cluster.cache

    def left() -> int:
        return sum(cache.get(NODE, name) is not None for name in fleet.nodes)

    with step(f"remove {len(fleet.nodes)} nodes"):
        for_each(lambda name: api.delete(NODE.new(name)), fleet.nodes)
        count_down("the added nodes are gone", cache, left, lambda: f"{left()} remain")
        # The controller manager would take a minute to notice that the DaemonSets' pods have no node.
        orphans = [pod for name in fleet.nodes for pod in cache.lookup(POD, objects.node_of, name)]
        for_each(lambda pod: api.delete(pod, grace_seconds=0), orphans)
