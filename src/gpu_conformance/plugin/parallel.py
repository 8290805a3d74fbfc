"""Schedules cases for xdist, as the run's dispatcher chooses them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest
from xdist.scheduler import LoadScheduling

if TYPE_CHECKING:
    from gpu_conformance.deployment.demands import Demand
    from gpu_conformance.deployment.dispatch import Dispatcher

    Plan = Callable[[], tuple[list[Demand], Dispatcher] | None]

_AHEAD = 2
"""Each worker is given two tests, because xdist starts a test only once it knows the next."""


class CaseScheduling(LoadScheduling):  # type: ignore[misc]
    """`plan` returns each test's demand and the dispatcher, or None if the run has no checks."""

    def __init__(self, config: pytest.Config, log: Any, plan: "Plan") -> None:
        super().__init__(config, log)
        self._plan = plan
        self._demands: list[Demand] = []

    def schedule(self) -> None:
        collections = list(self.node2collection.values())
        is_consistent = all(collection == collections[0] for collection in collections)  # or xdist reports that
        if self._demands or not is_consistent or not (answer := self._plan()):
            super().schedule()
            return
        # The import is lazy, because any `pytest -n` in the environment gets this class.
        from gpu_conformance.deployment.dispatch import order

        self._demands, self._dispatcher = answer
        self.collection = collections[0]
        self.pending[:] = sorted(range(len(self._demands)), key=lambda index: order(self._demands[index]))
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
            taken = {
                _number(other): [self._demands[index] for index in indexes]
                for other, indexes in self.node2pending.items()
                if other is not node and not other.shutting_down
            }
            position = self._dispatcher.next(_number(node), [self._demands[index] for index in self.pending], taken)
            if position is None:
                node.shutdown()
                return
            self.node2pending[node].append(index := self.pending.pop(position))
            node.send_runtest_some([index])


def _number(node: Any) -> int:
    return int(node.gateway.id.removeprefix("gw"))
