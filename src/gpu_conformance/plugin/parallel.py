"""xdist's controller: gives each worker cases that it has the components for, and need not wait for."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from xdist.scheduler import LoadScheduling

if TYPE_CHECKING:
    from gpu_conformance.deployment.lanes import Demand

_DEMANDS = "demands.json"
_AHEAD = 2
"""A worker starts a test only once it knows the next."""


def announce(folder: Path, demands: "list[Demand]", *, one_cluster: bool) -> None:
    """Called by the first worker, because the controller collects nothing and knows the tests only by name."""
    rows = [[sorted(each.components), each.weight, each.alone] for each in demands]
    (folder / _DEMANDS).write_text(json.dumps([one_cluster, rows]))


class LaneScheduling(LoadScheduling):  # type: ignore[misc]
    """Where no worker has announced any demands, this is xdist's own scheduling."""

    def __init__(self, config: pytest.Config, log: Any, folder: Path) -> None:
        super().__init__(config, log)
        self._file = folder / _DEMANDS
        self._demands: list[Demand] = []
        self._lanes: list[frozenset[str]] = []
        self._one_cluster = False

    def schedule(self) -> None:
        if self._demands or not self._file.exists():
            super().schedule()
        elif self._check_nodes_have_same_collection():
            # Only now, because any `pytest -n` in the environment gets this class.
            from gpu_conformance.deployment.lanes import Demand, lanes

            self._one_cluster, rows = json.loads(self._file.read_text())
            self._demands = [Demand(frozenset(names), *rest) for names, *rest in rows]
            self._lanes = lanes(self._demands, self.numnodes)
            self.collection = next(iter(self.node2collection.values()))
            self.pending[:] = sorted(range(len(self._demands)), key=lambda index: -self._demands[index].weight)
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
            node.send_runtest_some([index])

    def _next(self, node: Any) -> int | None:
        from gpu_conformance.deployment.lanes import next_for_lane, next_on_one_cluster

        waiting, worker = [self._demands[index] for index in self.pending], int(node.gateway.id.removeprefix("gw"))
        if self._one_cluster:
            taken = [index for other, indexes in self.node2pending.items() if other is not node for index in indexes]
            position = next_on_one_cluster(waiting, [self._demands[index] for index in taken])
        else:  # a worker that replaces a crashed one has every component
            lane = self._lanes[worker] if worker < len(self._lanes) else frozenset().union(*self._lanes)
            position = next_for_lane(waiting, lane, self._lanes)
        return None if position is None else int(self.pending[position])
