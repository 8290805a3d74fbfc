"""Schedules cases for xdist: each worker gets cases whose components it has, and that need not wait for others."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest
from xdist.scheduler import LoadScheduling

if TYPE_CHECKING:
    from gpu_conformance.deployment.demands import Demand

_AHEAD = 2
"""Each worker is given two tests, because xdist starts a test only once it knows the next."""


class LaneScheduling(LoadScheduling):  # type: ignore[misc]
    """`plan` returns each test's demand, and how many workers have real nodes in a shared cluster (or 0)."""

    def __init__(self, config: pytest.Config, log: Any, plan: "Callable[[], tuple[list[Demand], int] | None]") -> None:
        super().__init__(config, log)
        self._plan = plan
        self._demands: list[Demand] = []
        self._lanes: list[frozenset[str]] = []
        self._real_pools = 0
        self._last_given: dict[Any, Demand] = {}

    def schedule(self) -> None:
        collections = list(self.node2collection.values())
        is_consistent = all(collection == collections[0] for collection in collections)  # or xdist reports that
        if self._demands or not is_consistent or not (answer := self._plan()):  # None if the run has no checks
            super().schedule()
        else:
            # The import is lazy, because any `pytest -n` in the environment gets this class.
            from gpu_conformance.deployment.demands import lanes

            self._demands, self._real_pools = answer
            self._lanes = lanes(self._demands, self.numnodes)
            self.collection = collections[0]
            # Each worker goes through the configurations once, and takes the longest cases of each first.
            ranks = [(demand.configuration, -demand.weight) for demand in self._demands]
            self.pending[:] = sorted(range(len(ranks)), key=lambda index: ranks[index])
            for ahead in range(1, _AHEAD + 1):
                for node in self.nodes:
                    self._top_up(node, ahead)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if self._demands:
            self._top_up(node, _AHEAD)
        else:
            super().check_schedule(node, duration)

    def _top_up(self, node: Any, ahead: int) -> None:
        while not node.shutting_down and len(self.node2pending[node]) < ahead:
            if (index := self._next(node)) is None:
                node.shutdown()
                return
            self.pending.remove(index)
            self.node2pending[node].append(index)
            self._last_given[node] = self._demands[index]
            node.send_runtest_some([index])

    def _next(self, node: Any) -> int | None:
        from gpu_conformance.deployment.demands import next_for_lane, next_on_one_cluster, next_with_same_controllers

        waiting, worker = [self._demands[index] for index in self.pending], int(node.gateway.id.removeprefix("gw"))
        if (position := next_with_same_controllers(waiting, self._last_given.get(node))) is not None:
            return int(self.pending[position])
        if self._real_pools:
            taken = [index for other, indexes in self.node2pending.items() if other is not node for index in indexes]
            real_nodes = not self._real_pools <= worker < self.numnodes
            position = next_on_one_cluster(waiting, [self._demands[index] for index in taken], real_nodes=real_nodes)
        else:  # a worker that replaces a crashed one has every component
            lane = self._lanes[worker] if worker < len(self._lanes) else frozenset().union(*self._lanes)
            position = next_for_lane(waiting, lane, self._lanes)
        return None if position is None else int(self.pending[position])
