"""Many stand-in nodes, for the length of one case."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpu_conformance.adapter import registry
from gpu_conformance.fakenode.inventory import HARDWARE, NODE_IMAGE, POOL
from gpu_conformance.kube import objects
from gpu_conformance.kube.keys import HOSTNAME
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.waits import eventually, step
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.traffic.bulk import count_down, for_each
from gpu_conformance.traffic.scheduler import Scheduler

FLEET = "gpu-conformance.io/fleet"
CARDS = 8
_INHERITED = ("kubernetes.io/os", "kubernetes.io/arch", POOL)


@dataclass(frozen=True)
class Fleet:
    nodes: tuple[str, ...]
    selector: dict[str, str]
    """Selects these nodes and no others."""

    @property
    def gpus(self) -> int:
        return CARDS * len(self.nodes)


@contextlib.contextmanager
def stand_in_nodes(scheduler: Scheduler, count: int) -> Iterator[Fleet]:
    """Makes new nodes of eight GPUs the scheduler's pool, and removes them when the block ends, however it ends."""
    cluster, component, pool = scheduler.scope.cluster, scheduler.component, scheduler.pool
    prefix, usual, members = scheduler.scope.prefix, pool.nodes, cluster.pools[component.pool]
    fleet = Fleet(tuple(f"{prefix}-node{number}" for number in range(count)), {FLEET: prefix})
    silent = set(fleet.nodes)

    def not_ready() -> int:
        found = {name: cluster.cache.get(NODE, name) for name in silent}
        silent.difference_update(name for name, node in found.items() if node and pool.scheme.offer(node).gpus == CARDS)
        return len(silent)

    try:
        with step(f"add {count} nodes"):
            for_each(lambda name: cluster.api.create(_node(name, fleet, scheduler)), fleet.nodes)
            count_down("the new nodes offer their GPUs", cluster.cache, not_ready, lambda: f"{min(silent)} does not")
            cluster.pools[component.pool] = members + fleet.nodes
            eventually(component.knows_nodes(cluster), cluster.limits.timer)
        pool.nodes = list(fleet.nodes)
        yield fleet
    finally:
        cluster.pools[component.pool], pool.nodes = members, usual
        _remove(fleet, scheduler)


def _node(name: str, fleet: Fleet, scheduler: Scheduler) -> Obj:
    """Like the pool's first node, but without operands, which would outnumber the pods under test."""
    first = scheduler.pool.nodes[0]
    model, hardware = scheduler.pool.node(first), scheduler.pool.hardware(first)
    plugin = NODE_IMAGE if scheduler.component.pool == COMMON_POOL else hardware.plugin
    hardware = replace(hardware, node=name, plugin=plugin).with_cards(CARDS)
    labels = {key: value for key, value in objects.labels(model).items() if key in _INHERITED}
    return NODE.new(
        name,
        labels=labels | fleet.selector | {HOSTNAME: name, **registry.node_agents().first_labels(hardware)},
        annotations={HARDWARE: hardware.to_json()},
        spec={"taints": objects.dig(model, "spec", "taints", default=[])},
    )


def _remove(fleet: Fleet, scheduler: Scheduler) -> None:
    api, cache = scheduler.scope.cluster.api, scheduler.scope.cluster.cache

    def strays() -> list[Obj]:
        return [pod for name in fleet.nodes for pod in cache.lookup(POD, objects.node_of, name)]

    def left() -> int:
        return sum(cache.get(NODE, name) is not None for name in fleet.nodes)

    with step(f"remove {len(fleet.nodes)} nodes"):
        for_each(lambda name: api.delete(NODE.new(name)), fleet.nodes)
        count_down("the added nodes are gone", cache, left, lambda: f"{left()} remain")
        # The pods of DaemonSets. The controller manager would take a minute to notice that they have no node.
        for_each(lambda pod: api.delete(pod, grace_seconds=0), strays())
