"""Each rule returns what breaks it. They read pods and nodes, never a scheduler's claims."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from gpu_conformance.devices.reader import Devices
from gpu_conformance.devices.scheme import Holding
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.requests import COMPUTE, requests
from gpu_conformance.model.violations import Violation, as_facts
from gpu_conformance.rules.facts import pod_facts

ROUNDING = 1e-6
_TERMINATING = " (Terminating)"
INVARIANTS = (
    "node-capacity",
    "card-capacity",
    "queue-limit",
    "whole-gang",
    "one-domain",
    "node-annotation",
    "pod-churn",
    "restart",
    "device-claimed",
    "claim-count",
    "claim-node",
)
Held = Sequence[tuple[str, Holding]]
"""What the pods of a node hold, each under its pod's name."""


def held_on(node: Obj, pods: Iterable[Obj], devices: Devices) -> Held:
    """Terminating pods count."""
    return [
        (objects.name(pod) + (_TERMINATING if objects.is_deleting(pod) else ""), holding)
        for pod in filter(objects.occupies_node, pods)
        for holding in devices.holdings(pod, node)
    ]


def overcommitted_node(node: Obj, held: Held, resource: str) -> list[Violation]:
    counts = {pod: holding.count for pod, holding in held if holding.resource == resource}
    if sum(counts.values()) <= (present := objects.allocatable(node, resource)):
        return []
    message = f"node {objects.name(node)} has {present} GPUs, and its pods hold {_sum(counts)}"
    facts = as_facts({"resource": resource, "capacity": present, "held": float(sum(counts.values()))})
    return [Violation("node-capacity", (objects.name(node),), message, facts)]


def overcommitted_compute(node: Obj, pods: Collection[Obj], newcomer: Obj) -> list[Violation]:
    """In the CPU and memory that the newcomer asks for."""
    found, name = [], objects.name(node)
    for resource in [each for each in COMPUTE if each in requests(newcomer)]:
        held = {objects.name(pod): requests(pod).get(resource, 0) for pod in filter(objects.occupies_node, pods)}
        present = objects.quantity(objects.dig(node, "status", "allocatable", resource, default=0))
        if sum(held.values()) > present + ROUNDING:
            message = f"node {name} has {present:g} {resource}, and its pods hold {_sum(held)}"
            facts = as_facts({"resource": resource, "capacity": present, "held": sum(held.values())})
            found.append(Violation("node-capacity", (name,), message, facts))
    return found


def overcommitted_cards(node: Obj, held: Held) -> list[Violation]:
    parts: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for pod, holding in held:
        for card, share in holding.shares.items():
            parts[card, "memory"][pod], parts[card, "cores"][pod] = share.memory, share.cores
    return [
        Violation(
            "card-capacity",
            (objects.name(node), card),
            f"card {card} of node {objects.name(node)} is over-committed: of its {part}, pods hold {_sum(holders)}",
            as_facts({"terminating": any(pod.endswith(_TERMINATING) and share for pod, share in holders.items())}),
        )
        for (card, part), holders in parts.items()
        if not sum(holders.values()) <= 1 + ROUNDING
    ]


def over_limit(queue: str, limit: float, held: Mapping[str, float], unit: str = "GPUs") -> list[Violation]:
    if sum(held.values()) <= limit + ROUNDING:
        return []
    message = f"queue {queue} has a limit of {limit:g} {unit}, and its pods hold {_sum(held)}"
    facts = as_facts({"resource": unit, "limit": float(limit), "held": float(sum(held.values()))})
    return [Violation("queue-limit", (queue,), message, facts)]


def part_bound(gang: str, size: int, pods: Iterable[Obj]) -> list[Violation]:
    staying = sorted((pod for pod in pods if not objects.is_deleting(pod)), key=objects.name)
    bound = [pod for pod in staying if objects.node_of(pod)]
    if len(bound) >= size or not any(map(objects.occupies_node, bound)):
        return []
    lines = "; ".join(map(describe.pod_line, staying[:8]))
    message = f"gang {gang} is left with {len(bound)} of {size} pods bound: {lines}"
    return [Violation("whole-gang", (gang,), message, pod_facts(staying))]


def misplaced(pod: Obj, holdings: Iterable[Holding], before: Obj | None) -> list[Violation]:
    name, node, found = objects.name(pod), objects.node_of(pod), []
    for key, named in [pair for holding in holdings for pair in holding.nodes_named.items()]:
        if node and named != node:
            was_right = before and objects.node_of(before) and objects.annotations(before).get(key) == node
            verb = "was changed after the binding to" if was_right else "says"
            message = f"pod {name} is on {node}, and its annotation {key} {verb} {named}"
            found.append(Violation("node-annotation", (name,), message, as_facts({"changed": bool(was_right)})))
    return found


def churning(workload: str, size: int, pods_made: int, allowed: int) -> list[Violation]:
    """Leaves room for a few evictions. `allowed` is the number of pods that the check itself had replaced."""
    if pods_made - allowed <= 4 * size + 2:
        return []
    by_the_check = f", {allowed} of them caused by the check" if allowed else ""
    message = (
        f"{workload} wants {size} pods and has had {pods_made}{by_the_check}: they are evicted or recreated in a loop"
    )
    return [Violation("pod-churn", (workload,), message)]


def restarted(before: Obj, after: Obj) -> list[Violation]:
    if describe.restarts(after) <= describe.restarts(before):
        return []
    message = f"{objects.title(after)} restarted unasked: {describe.pod_line(after)}"
    return [Violation("restart", (objects.name(after),), message, pod_facts([after]))]


def _sum(held: Mapping[str, float]) -> str:
    return f"{sum(held.values()):g} ({', '.join(f'{pod}: {amount:g}' for pod, amount in held.items() if amount)})"
