"""Which components each worker of a parallel run looks after, and which case it takes next."""

from collections import Counter
from collections.abc import Sequence

from gpu_conformance.deployment.demands import Demand


def next_with_same_controllers(waiting: Sequence[Demand], last: Demand | None) -> int | None:
    """Returns a case that can use the job controllers as the worker's last case has set them up."""

    def key(demand: Demand) -> tuple[object, ...]:
        return demand.sets_controllers, demand.components, demand.configuration, demand.real_nodes

    if not last or not last.sets_controllers:
        return None
    return next((index for index, demand in enumerate(waiting) if key(demand) == key(last)), None)


def next_for_lane(waiting: Sequence[Demand], lane: frozenset[str], every_lane: Sequence[frozenset[str]]) -> int | None:
    """With a cluster for each worker: the first case of the components that are furthest behind."""
    backlog = _backlog([each for each in waiting if each.components <= lane])
    if not backlog:
        return None
    behind = max(backlog, key=lambda names: backlog[names] / sum(names <= each for each in every_lane))
    return next(index for index, each in enumerate(waiting) if each.components == behind)


def next_on_one_cluster(waiting: Sequence[Demand], taken: Sequence[Demand], *, real_nodes: bool = True) -> int | None:
    """A case that need not wait for those that other workers have `taken`. Those that run alone come last.

    A worker with `real_nodes` of its own takes first the cases that need them. One without leaves it the last ones too.
    """
    backlog = _backlog([each for each in waiting if not each.alone])

    def rank(index: int) -> tuple[bool, bool, bool, bool, int]:
        case = waiting[index]
        waits = any(case.exclusive & each.shared or (case.exclusive | case.shared) & each.exclusive for each in taken)
        is_busy = any(case.components & each.components or case.components == each.components for each in taken)
        return case.alone, waits, not case.real_nodes, is_busy, -backlog[case.components]

    fitting = [index for index, each in enumerate(waiting) if real_nodes or not (each.real_nodes or each.alone)]
    return min(fitting, key=rank, default=None)


def _backlog(waiting: Sequence[Demand]) -> Counter[frozenset[str]]:
    backlog: Counter[frozenset[str]] = Counter()
    for each in waiting:
        backlog[each.components] += each.weight
    return backlog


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
