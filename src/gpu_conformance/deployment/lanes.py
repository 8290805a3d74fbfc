"""Which components each worker of a parallel run looks after, and which case it takes next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance import defects
from gpu_conformance.checks import Check
from gpu_conformance.workloads.work import Feature

SLOW = 8
"""How many ordinary cases a slow one is worth."""


@dataclass(frozen=True)
class Demand:
    """What one test asks of a worker."""

    components: frozenset[str] = frozenset()
    weight: int = 1
    alone: bool = False
    """Whether the other workers must stand still meanwhile."""

    @classmethod
    def of(cls, check: Check, component: str, *, one_cluster: bool = False) -> "Demand":
        """A case is slow if it restarts or rolls out something, or if a known defect makes it wait out a time limit."""
        listed = any(each.component == component and check.id in each.checks for each in defects.load())
        rolls_out = not check.of_install and (Feature.CHART in check.features or not check.submits)
        needed = frozenset({component, *check.beside} - {"kubernetes"})
        return cls(needed, SLOW if needed and (listed or rolls_out) else 1, one_cluster and check.runs_alone)


def next_case(waiting: Sequence[Demand], lane: frozenset[str], every_lane: Sequence[frozenset[str]]) -> int | None:
    """The first case of the components that are furthest behind. Those that run alone come last, to stall nobody."""
    fitting = [each for each in waiting if each.components <= lane]
    due = [each for each in fitting if not each.alone] or fitting
    backlog: Counter[frozenset[str]] = Counter()
    for each in due:
        backlog[each.components] += each.weight
    if not backlog:
        return None
    behind = max(backlog, key=lambda names: backlog[names] / sum(names <= each for each in every_lane))
    return waiting.index(next(each for each in due if each.components == behind))


def lanes(demands: Sequence[Demand], workers: int) -> list[frozenset[str]]:
    """Every demand fits at least one lane. Where cases need several components, the first lane has them all."""
    everything = frozenset(name for each in demands for name in each.components)
    weights: Counter[str] = Counter()
    for each in demands:
        weights.update(dict.fromkeys(sorted(each.components), each.weight))
    whole = [everything] if any(len(each.components) > 1 for each in demands) else []
    rest: list[set[str]] = [set() for _ in range(workers - len(whole))]
    names = [name for name, _ in weights.most_common()] if rest else []
    # Installing costs as much as many cases, so what the first lane can manage alone is installed only there.
    spare = sum(each.weight for each in demands) / workers - sum(
        each.weight for each in demands if len(each.components) > 1
    )
    while whole and len(names) > len(rest) and (spare := spare - weights[names[-1]]) >= 0:
        names.pop()
    for name in names:
        min(rest, key=lambda lane: sum(weights[each] for each in lane)).add(name)
    for lane in rest:
        if weights and not lane:
            lane.add(max(weights, key=lambda name: weights[name] / sum(name in each for each in rest)))
    return [*whole, *map(frozenset, rest)]
