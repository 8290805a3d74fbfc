"""Each rule returns what breaks it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from gpu_conformance.cluster import describe, objects
from gpu_conformance.cluster.keys import HAMI_NODE, VGPU_NODE
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.workloads.work import Share

ROUNDING = 1e-6
_NODE_ANNOTATIONS = (HAMI_NODE, VGPU_NODE)


def overcommitted_node(node: Obj, pods: Iterable[Obj]) -> list[str]:
    """`pods` are those bound to the node. Terminating ones count."""
    held = {
        objects.name(pod): gpus for pod in pods if objects.occupies_node(pod) and (gpus := objects.pod_request(pod))
    }
    if sum(held.values()) <= objects.allocatable(node):
        return []
    return [f"node {objects.name(node)} has {objects.allocatable(node)} GPUs, and its pods hold {_sum(held)}"]


def overcommitted_cards(node: Obj, pods: Iterable[Obj], shares: Callable[[Obj, Obj], Mapping[str, Share]]) -> list[str]:
    held: dict[tuple[str, str], dict[str, float]] = {}
    for pod in filter(objects.occupies_node, pods):
        for card, share in shares(pod, node).items():
            held.setdefault((card, "memory"), {})[objects.name(pod)] = share.memory
            held.setdefault((card, "cores"), {})[objects.name(pod)] = share.cores
    return [
        f"card {card} of node {objects.name(node)} is over-committed: of its {part}, pods hold {_sum(holders)}"
        for (card, part), holders in held.items()
        if not sum(holders.values()) <= 1 + ROUNDING
    ]


def over_limit(queue: str, limit: float, held: Mapping[str, float]) -> list[str]:
    if sum(held.values()) <= limit + ROUNDING:
        return []
    return [f"queue {queue} has a limit of {limit:g} GPUs, and its pods hold {_sum(held)}"]


def part_bound(gang: str, size: int, pods: Sequence[Obj]) -> list[str]:
    staying = [pod for pod in pods if not objects.is_deleting(pod)]
    bound = [pod for pod in staying if objects.node_of(pod)]
    if len(bound) >= size or not any(map(objects.occupies_node, bound)):
        return []
    return [
        f"gang {gang} is left with {len(bound)} of {size} pods bound: " + "; ".join(map(describe.pod_line, staying[:8]))
    ]


def misplaced(pod: Obj) -> list[str]:
    notes, node = objects.annotations(pod), objects.node_of(pod)
    return [
        f"pod {objects.name(pod)} is on {node}, and its annotation {key} says {notes[key]}"
        for key in _NODE_ANNOTATIONS
        if node and notes.get(key, node) != node
    ]


def churning(workload: str, size: int, pods_made: int) -> list[str]:
    """Room for a few honest evictions and replacements."""
    if pods_made <= 4 * size + 2:
        return []
    return [f"{workload} wants {size} pods and has had {pods_made}: they are evicted or recreated in a loop"]


def restarted(before: Obj, after: Obj) -> list[str]:
    if describe.restarts(after) <= describe.restarts(before):
        return []
    return [f"{objects.title(after)} restarted unasked: {describe.pod_line(after)}"]


def panics(log: str) -> list[str]:
    """Controllers recover from a panic in a reconciler, so it shows only in their log."""
    return [line[:400] for line in log.splitlines() if "Observed a panic" in line]


def _sum(held: Mapping[str, float]) -> str:
    return f"{sum(held.values()):g} ({', '.join(f'{pod}: {amount:g}' for pod, amount in held.items() if amount)})"
