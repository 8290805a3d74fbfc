"""Chooses each worker's next case. A worker has either a cluster of its own, or a share of a common one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from gpu_conformance.deployment.demands import Demand

INSTALL_SECONDS = 15
"""About how long a worker takes to install one more component in its cluster."""
Names = frozenset[str]


class Dispatcher(Protocol):
    def next(self, worker: int, waiting: Sequence[Demand], taken: Mapping[int, Sequence[Demand]]) -> int | None:
        """Returns a position in `waiting`, or None to end the worker. `taken` has the other live workers' cases."""


def order(demand: Demand) -> tuple[str, bool, float]:
    """A worker goes through the configurations once. Readiness answers first, and a long case is never left to last."""
    return demand.configuration, not demand.is_readiness, demand.seconds if demand.is_readiness else -demand.seconds


class OwnClusters:
    """Deals the components out to the workers. One that has finished its own helps where that is worth an install."""

    def __init__(self, demands: Sequence[Demand], workers: int) -> None:
        self._components: defaultdict[int, Names] = defaultdict(frozenset)
        self._last: dict[int, Demand] = {}
        backlog, dealt = _backlog(demand for demand in demands if len(demand.components) == 1), [0.0] * workers
        for names in sorted(backlog, key=lambda names: (-backlog[names], sorted(names))):
            worker = dealt.index(min(dealt))
            self._components[worker] |= names
            dealt[worker] += backlog[names]

    def next(self, worker: int, waiting: Sequence[Demand], taken: Mapping[int, Sequence[Demand]]) -> int | None:
        last, others = self._last.get(worker), [self._components[other] for other in taken]
        position = _first_like(last, waiting) if last else _first_with_no_install(waiting)
        if last and last.has_real_agents:  # they are slow to start and to stop
            own = self._components[worker]
            position = next((at for at, it in enumerate(waiting) if it.has_real_agents and it.components <= own), None)
        if position is None:
            if (names := _best_components(_backlog(waiting), self._components[worker], others)) is None:
                return None
            position = next(index for index, demand in enumerate(waiting) if demand.components == names)
        self._last[worker] = waiting[position]
        self._components[worker] |= waiting[position].components
        return position


def _first_with_no_install(waiting: Sequence[Demand]) -> int | None:
    """These cases give a result while the components are still being compiled or installed."""
    return next((index for index, case in enumerate(waiting) if case.is_readiness and not case.components), None)


def _first_like(last: Demand, waiting: Sequence[Demand]) -> int | None:
    """Returns a case that can use the job controllers as the worker's last case has set them up."""
    wanted = last.components, last.configuration
    alike = (index for index, case in enumerate(waiting) if case.controllers)
    return next((index for index in alike if last.controllers and _set_up(waiting[index]) == wanted), None)


def _set_up(demand: Demand) -> tuple[Names, str]:
    return demand.components, demand.configuration


def _best_components(backlog: Mapping[Names, float], own: Names, others: Sequence[Names]) -> Names | None:
    def gain(names: Names) -> float:
        """The worker's share of these cases, less the time for what it must install first."""
        return backlog[names] / (1 + sum(names <= other for other in others)) - INSTALL_SECONDS * len(names - own)

    def is_left_to_it(names: Names) -> bool:
        return all(len(names - own) <= len(names - other) for other in others)

    # Any worker can take the cases that need no install, so they are kept to fill the end of the run.
    groups = [names for names in backlog if names]
    candidates = (
        [names for names in groups if names <= own]
        or [names for names in groups if gain(names) > 0]
        or [names for names in groups if is_left_to_it(names)]
        or [names for names in backlog if not names]
    )
    return max(candidates, key=gain, default=None)


class OneCluster:
    """Gives a worker a case that need not wait for the others' cases. Cases that run alone come last.

    The first `real_pools` workers have real nodes. They take the cases that need those first, and all that run alone.
    """

    def __init__(self, workers: int, real_pools: int) -> None:
        self._with_stand_ins = range(real_pools, workers)
        self._controllers: dict[str, tuple[Names, str]] = {}
        """What each job controller was last set up for. A change costs a Helm upgrade and a restart."""

    def next(self, worker: int, waiting: Sequence[Demand], taken: Mapping[int, Sequence[Demand]]) -> int | None:
        backlog = _backlog(demand for demand in waiting if not demand.alone)
        running = [demand for demands in taken.values() for demand in demands]

        def rank(index: int) -> tuple[bool | float, ...]:
            case = waiting[index]
            used = case.exclusive | case.shared
            waits = any(case.exclusive & other.shared or used & other.exclusive for other in running)
            switches = any(self._controllers.get(name, _set_up(case)) != _set_up(case) for name in case.controllers)
            is_busy = any(
                case.components & other.components or case.components == other.components for other in running
            )
            late = case.alone, case.has_real_agents
            return *late, waits, not case.takes_real_pool, switches, is_busy, -backlog[case.components]

        is_real = worker not in self._with_stand_ins
        fitting = [index for index, case in enumerate(waiting) if is_real or not (case.takes_real_pool or case.alone)]
        if (position := min(fitting, key=rank, default=None)) is not None:
            self._controllers |= dict.fromkeys(waiting[position].controllers, _set_up(waiting[position]))
        return position


def _backlog(waiting: Iterable[Demand]) -> defaultdict[Names, float]:
    backlog: defaultdict[Names, float] = defaultdict(float)
    for demand in waiting:
        backlog[demand.components] += demand.seconds
    return backlog
