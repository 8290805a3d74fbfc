"""The rules for a group of pods: `whole-gang` (all are bound, or none) and `one-domain` (in one rack or block)."""

from collections.abc import Collection, Mapping
from typing import Literal

from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.operations import Submit
from gpu_conformance.model.violations import Violation
from gpu_conformance.rules.facts import pod_facts


class GangTracker:
    """A gang is excused for good once the check deletes it, and from the loss of a pod until it is whole again."""

    def __init__(self) -> None:
        self._excuses: dict[str, Literal["deleted", "losing", "recovering"]] = {}
        self._recovering: set[str] = set()
        self.part_bound: dict[str, tuple[float, Violation]] = {}  # oldest first
        self._former_sizes: dict[str, int] = {}
        """The earlier size of each gang that the check has scaled up. It may stay at that size while new pods wait."""

    @property
    def has_excuses(self) -> bool:
        """Whether a gang is part-bound, and excused for a lost pod."""
        return bool(self._recovering)

    def excuse(self, gang: str, why: Literal["deleted", "losing"]) -> None:
        self._excuses[gang] = "deleted" if self._excuses.get(gang) == "deleted" else why
        self.part_bound.pop(gang, None)

    def withdraw_excuse(self, gang: str) -> None:
        """Takes back the excuse of an operation that was refused."""
        if self._excuses.get(gang) != "recovering":
            self._excuses.pop(gang, None)

    def forget(self, gang: str) -> None:
        self._excuses.pop(gang, None)
        self._former_sizes.pop(gang, None)

    def grow(self, gang: str, former_size: int) -> None:
        self._former_sizes.setdefault(gang, former_size)

    def update(self, at: float, gang: str, size: int, pods: Collection[Obj]) -> None:
        bound = sum(bool(objects.node_of(pod)) and not objects.is_deleting(pod) for pod in pods)
        if bound >= size:
            self._former_sizes.pop(gang, None)
        elif bound == self._former_sizes.get(gang):
            size = bound
        violation, excuse = _part_bound(gang, size, pods), self._excuses.get(gang)
        self._recovering.discard(gang)
        if violation and excuse in ("losing", "recovering"):
            self._recovering.add(gang)
        if violation and not excuse:
            self.part_bound[gang] = (self.part_bound.get(gang, (at,))[0], violation)
            return
        self.part_bound.pop(gang, None)
        if violation and excuse == "losing":
            self._excuses[gang] = "recovering"
        elif not violation and excuse == "recovering":
            del self._excuses[gang]

    def is_overdue(self, began_before: float) -> bool:
        return next((since < began_before for since, _ in self.part_bound.values()), False)

    def take_overdue(self, began_before: float) -> list[Violation]:
        found = []
        while self.is_overdue(began_before):
            found.append(self.part_bound.pop(next(iter(self.part_bound)))[1])
        return found


def _part_bound(gang: str, size: int, pods: Collection[Obj]) -> Violation | None:
    staying = sorted((pod for pod in pods if not objects.is_deleting(pod)), key=objects.name)
    bound = [pod for pod in staying if objects.node_of(pod)]
    if len(bound) >= size or not any(map(objects.occupies_node, bound)):
        return None
    lines = "; ".join(map(describe.pod_line, staying[:8]))
    message = f"gang {gang} is left with {len(bound)} of {size} pods bound: {lines}"
    return Violation("whole-gang", (gang,), message, pod_facts(staying))


class Domains:
    """A check may relabel a node under running pods. They then count where they were bound, or where they are now."""

    def __init__(self) -> None:
        self._bound_in: dict[str, str | None] = {}

    def pod_bound(self, submit: Submit, pod: Obj, nodes: Mapping[str, Obj], pods: Mapping[str, Obj]) -> list[Violation]:
        label, name, node = submit.work.same_domain, submit.workload, objects.node_of(pod)
        if not label:
            return []
        domain = self._bound_in[objects.uid(pod)] = objects.labels(nodes[node]).get(label)
        staying = [uid for uid, peer in pods.items() if objects.occupies_node(peer) and not objects.is_deleting(peer)]
        domains = sorted({self._bound_in[uid] or "none" for uid in staying if uid in self._bound_in})
        hosts = {objects.node_of(pods[uid]) for uid in staying}
        present = {objects.labels(nodes[host]).get(label) if host in nodes else None for host in hosts}
        if domain is None:
            message = f"{name} requires one {label}, and pod {objects.name(pod)} is on {node}, which has none"
        elif min(len(domains), len(present)) > submit.work.subgroups:
            message = f"{name} may span {submit.work.subgroups} of {label}, and is bound in {', '.join(domains)}"
        else:
            return []
        return [Violation("one-domain", (name,), message)]
