"""The invariants on nodes and pods. They read those objects, and never what a scheduler reports."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from gpu_conformance.devices.reader import Devices
from gpu_conformance.devices.scheme import Holding
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import COMPUTE, requests
from gpu_conformance.model.violations import Violation, as_facts
from gpu_conformance.model.work import Work
from gpu_conformance.rules.facts import pod_facts

ROUNDING = 1e-6
_TERMINATING = " (Terminating)"
_CAPACITY_RULES = ("node-capacity", "card-capacity", "queue-limit")
_DRA_RULES = ("device-claimed", "claim-count", "claim-node")
INVARIANTS = (*_CAPACITY_RULES, "whole-gang", "one-domain", "node-annotation", "pod-churn", "restart", *_DRA_RULES)
Held = Sequence[tuple[str, Holding]]  # with the name of the pod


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
    message = f"node {objects.name(node)} has {present} GPUs, and its pods hold {itemized(counts)}"
    facts = as_facts({"resource": resource, "capacity": present, "held": float(sum(counts.values()))})
    return [Violation("node-capacity", (objects.name(node),), message, facts)]


def overcommitted_compute(node: Obj, pods: Collection[Obj], newcomer: Obj) -> list[Violation]:
    found, name = [], objects.name(node)
    for resource in [name for name in COMPUTE if name in requests(newcomer)]:
        held = {objects.name(pod): requests(pod).get(resource, 0) for pod in filter(objects.occupies_node, pods)}
        present = objects.quantity(objects.dig(node, "status", "allocatable", resource, default=0))
        if sum(held.values()) > present + ROUNDING:
            message = f"node {name} has {present:g} {resource}, and its pods hold {itemized(held)}"
            facts = as_facts({"resource": resource, "capacity": present, "held": sum(held.values())})
            found.append(Violation("node-capacity", (name,), message, facts))
    return found


def overcommitted_cards(node: Obj, held: Held) -> list[Violation]:
    parts: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for pod, holding in held:
        for card, share in holding.shares.items():
            parts[card, "memory"][pod], parts[card, "cores"][pod] = share.memory, share.cores
    found, name = [], objects.name(node)
    for (card, part), holders in parts.items():
        if not sum(holders.values()) <= 1 + ROUNDING:  # also true of NaN
            message = f"card {card} of node {name} is over-committed: of its {part}, pods hold {itemized(holders)}"
            terminating = any(pod.endswith(_TERMINATING) and share for pod, share in holders.items())
            found.append(Violation("card-capacity", (name, card), message, as_facts({"terminating": terminating})))
    return found


def misplaced(pod: Obj, holdings: Iterable[Holding], before: Obj | None) -> list[Violation]:
    name, node, found = objects.name(pod), objects.node_of(pod), []
    for key, named in [pair for holding in holdings for pair in holding.nodes_named.items()]:
        if node and named != node:
            was_right = before and objects.node_of(before) and objects.annotations(before).get(key) == node
            verb = "was changed after the binding to" if was_right else "says"
            message = f"pod {name} is on {node}, and its annotation {key} {verb} {named}"
            found.append(Violation("node-annotation", (name,), message, as_facts({"changed": bool(was_right)})))
    return found


def restarted(before: Obj, after: Obj) -> list[Violation]:
    if describe.restarts(after) <= describe.restarts(before):
        return []
    message = f"{objects.title(after)} restarted unexpectedly: {describe.pod_line(after)}"
    return [Violation("restart", (objects.name(after),), message, pod_facts([after]))]


def itemized(held: Mapping[str, float]) -> str:
    return f"{sum(held.values()):g} ({', '.join(f'{pod}: {amount:g}' for pod, amount in held.items() if amount)})"


class Churn:
    """The rule `pod-churn`: counts each workload's pods, to notice eviction or recreation in a loop."""

    def __init__(self) -> None:
        self._largest: Counter[str] = Counter()
        self._made: Counter[str] = Counter()
        self.allowed: Counter[str] = Counter()  # the replacements that the check's own operations call for

    def start(self, workload: str, work: Work) -> None:
        self._largest[workload] = max(work.pods, work.completions or 0)
        self._made[workload] = self.allowed[workload] = 0

    def reset(self) -> None:
        self._made.clear()
        self.allowed.clear()

    def resize(self, workload: str, pods: int) -> None:
        """Kueue, for example, replaces every pod of a job whose size changes."""
        self._largest[workload] = max(self._largest[workload], pods)
        self.allowed[workload] += pods

    def lose_a_pod(self, workload: str, work: Work) -> None:
        """A gang, and a job that has its own controller, may start again as a whole."""
        self.allowed[workload] += work.pods if work.gang or kind_of(work).controller else 1

    def pod_made(self, workload: str) -> list[Violation]:
        self._made[workload] += 1
        size, made, allowed = self._largest[workload], self._made[workload], self.allowed[workload]
        if made - allowed <= 4 * size + 2:  # leaves room for a few evictions
            return []
        by_check = f", {allowed} of them caused by the check" if allowed else ""
        message = f"{workload} wants {size} pods and has had {made}{by_check}: they are evicted or recreated in a loop"
        return [Violation("pod-churn", (workload,), message)]
