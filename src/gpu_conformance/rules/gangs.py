"""Which gangs are part-bound, and since when."""

from collections.abc import Collection
from typing import Literal

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Violation
from gpu_conformance.rules import invariants


class GangTracker:
    """A gang is excused for good once the check deletes it, and from the loss of a pod until it is whole again."""

    def __init__(self) -> None:
        self._excuses: dict[str, Literal["deleted", "losing", "recovering"]] = {}
        self.part_bound: dict[str, tuple[float, Violation]] = {}
        """The oldest first."""
        self._former_sizes: dict[str, int] = {}
        """Of gangs that the check has scaled up. One may stay at that size while its new pods wait."""

    def excuse(self, gang: str, why: Literal["deleted", "losing"]) -> None:
        self._excuses[gang] = "deleted" if self._excuses.get(gang) == "deleted" else why
        self.part_bound.pop(gang, None)

    def withdraw_excuse(self, gang: str) -> None:
        """Takes back the excuse that an operation gave, because that operation was refused."""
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
        faults, excuse = invariants.part_bound(gang, size, pods), self._excuses.get(gang)
        if faults and not excuse:
            self.part_bound[gang] = (self.part_bound.get(gang, (at,))[0], faults[0])
            return
        self.part_bound.pop(gang, None)
        if faults and excuse == "losing":
            self._excuses[gang] = "recovering"
        elif not faults and excuse == "recovering":
            del self._excuses[gang]

    def is_overdue(self, began_before: float) -> bool:
        return next((since < began_before for since, _ in self.part_bound.values()), False)

    def take_overdue(self, began_before: float) -> list[Violation]:
        found = []
        while self.is_overdue(began_before):
            found.append(self.part_bound.pop(next(iter(self.part_bound)))[1])
        return found
