"""What each case asks of the cluster, and which worker of a parallel run gets it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import Check
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.settings import STOCK

ROLL_OUT, KNOWN_DEFECT = 8, 3
"""The weights, in ordinary cases, of a case that restarts or rolls out something, and of one with a known defect."""


@dataclass(frozen=True)
class Demand:
    components: frozenset[str] = frozenset()
    """The components to install for the case, in addition to those that every cluster of the run has."""
    weight: int = 1
    alone: bool = False
    """Whether the other workers on its cluster must wait while it runs."""
    exclusive: frozenset[str] = frozenset()
    """The components that no other worker may use meanwhile."""
    shared: frozenset[str] = frozenset()
    real_nodes: bool = True
    """Whether it gets a real kubelet, on a target that has stand-in nodes too."""
    configuration: str = ""
    sets_controllers: bool = False
    """Whether it needs a job controller to be configured for its scheduler."""

    @classmethod
    def of(cls, check: Check, component: str, configuration: str = "", form: str = "") -> Self:
        adapter, controllers = adapters()[component], check.controllers_of(component, form)
        used = frozenset({component, *check.with_components}) - controllers
        listed = any(check.id in defect.checks and not defect.fixed_in for defect in adapter.defects())
        rolls_out = not check.runs_if_install_fails and (Feature.CHART in check.features or not check.submits)
        # Metrics of cards are compared for the whole pool.
        metered = frozenset(name for name in used if Feature.CARD_METRICS in adapters()[name].features)
        exclusive = controllers | (used if Ability.OWN_CLUSTER in check.abilities else metered)
        installed = frozenset(name for name in used - {STOCK} if Feature.OPERANDS not in adapters()[name].features)
        weight = 1 if component == STOCK else ROLL_OUT if rolls_out else KNOWN_DEFECT if listed else 1
        shared, real_nodes = used - exclusive, needs_real_nodes(check, component)
        return cls(installed, weight, check.runs_alone, exclusive, shared, real_nodes, configuration, bool(controllers))


def needs_real_nodes(check: Check, component: str) -> bool:
    """A user's own check may need a real kubelet without saying so."""
    adapter = adapters()[component]
    has_own_nodes = Feature.OPERANDS in adapter.features or adapter.pool != COMMON_POOL
    looks_inside = bool({Ability.REAL_KUBELET, Ability.REAL_GPUS} & check.abilities)
    is_about_nodes = has_own_nodes or looks_inside or check.probes or not check.submits
    return is_about_nodes or check.prefers_real_nodes or check.profile == "core" or not check.is_built_in


def next_with_same_controllers(waiting: Sequence[Demand], last: Demand | None) -> int | None:
    """Returns a case that can use the job controllers as the worker's last case has set them up."""

    def key(demand: Demand) -> tuple[object, ...]:
        return demand.sets_controllers, demand.components, demand.configuration, demand.real_nodes

    if not last or not last.sets_controllers:
        return None
    return next((index for index, demand in enumerate(waiting) if key(demand) == key(last)), None)


def next_for_lane(waiting: Sequence[Demand], lane: frozenset[str], every_lane: Sequence[frozenset[str]]) -> int | None:
    """Returns the first case of the components that are furthest behind, where each worker has its own cluster."""
    backlog = _backlog([demand for demand in waiting if demand.components <= lane])
    if not backlog:
        return None
    behind = max(backlog, key=lambda names: backlog[names] / sum(names <= other for other in every_lane))
    return next(index for index, demand in enumerate(waiting) if demand.components == behind)


def next_on_one_cluster(waiting: Sequence[Demand], taken: Sequence[Demand], *, real_nodes: bool = True) -> int | None:
    """Returns a case that need not wait for those that other workers have `taken`. Cases that run alone come last.

    A worker with `real_nodes` first takes the cases that need them. Only such a worker takes cases that run alone.
    """
    backlog = _backlog([demand for demand in waiting if not demand.alone])

    def rank(index: int) -> tuple[bool, bool, bool, bool, int]:
        case = waiting[index]
        used = case.exclusive | case.shared
        waits = any(case.exclusive & other.shared or used & other.exclusive for other in taken)
        is_busy = any(case.components & other.components or case.components == other.components for other in taken)
        return case.alone, waits, not case.real_nodes, is_busy, -backlog[case.components]

    fitting = [index for index, case in enumerate(waiting) if real_nodes or not (case.real_nodes or case.alone)]
    return min(fitting, key=rank, default=None)


def _backlog(waiting: Sequence[Demand]) -> Counter[frozenset[str]]:
    backlog: Counter[frozenset[str]] = Counter()
    for demand in waiting:
        backlog[demand.components] += demand.weight
    return backlog


def lanes(demands: Sequence[Demand], workers: int) -> list[frozenset[str]]:
    """Returns the components that each worker installs. If a case needs several, the first worker has them all."""
    everything = frozenset(name for demand in demands for name in demand.components)
    weights: Counter[str] = Counter()
    for demand in demands:
        weights.update(dict.fromkeys(sorted(demand.components), demand.weight))
    whole = [everything] if any(len(demand.components) > 1 for demand in demands) else []
    rest: list[set[str]] = [set() for _ in range(workers - len(whole))]
    names = [name for name, _ in weights.most_common()] if rest else []
    # Installing costs as much as many cases, so what the first lane can manage alone is installed only there.
    of_several = sum(demand.weight for demand in demands if len(demand.components) > 1)
    spare = sum(demand.weight for demand in demands) / workers - of_several
    while whole and len(names) > len(rest) and (spare := spare - weights[names[-1]]) >= 0:
        names.pop()
    for name in names:
        min(rest, key=lambda lane: sum(weights[other] for other in lane)).add(name)
    for lane in rest:
        if weights and not lane:
            lane.add(max(weights, key=lambda name: weights[name] / sum(name in other for other in rest)))
    return [*whole, *map(frozenset, rest)]
