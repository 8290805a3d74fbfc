"""One worker of a parallel run. Workers on one cluster take turns through file locks in a common folder."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_conformance.deployment.demands import Demand


@dataclass(frozen=True)
class Worker:
    index: int
    count: int
    folder: Path
    real_pools: int = 0
    """How many copies of the pool the workers take turns on. By default, each has its own."""
    has_stand_ins: bool = False
    _cluster: contextlib.ExitStack = field(default_factory=contextlib.ExitStack, init=False, compare=False)

    @property
    def seat(self) -> int:
        """The index of its share of the cluster. A worker that replaces a crashed one has an index beyond the count."""
        return self.index % self.count

    @property
    def real_seat(self) -> int:
        return self.seat % (self.real_pools or self.count)

    @contextlib.contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        with (self.folder / f"{name}.lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield

    def tell(self, subject: str, value: object) -> None:
        """Leaves a value for the other workers."""
        (draft := self.folder / f"{subject}.{self.index}").write_text(json.dumps(value))
        draft.replace(self.folder / f"{subject}.json")

    def recall(self, subject: str) -> Any:
        file = self.folder / f"{subject}.json"
        return json.loads(file.read_text()) if file.exists() else None

    def agree(self, nodes: list[str]) -> list[str]:
        """Returns the nodes that the first worker to call this proposed."""
        with self.lock("nodes"):
            if self.recall("nodes") is None:
                self.tell("nodes", nodes)
            return list(self.recall("nodes"))

    @contextlib.contextmanager
    def turn(self, demand: Demand) -> Iterator[None]:
        with contextlib.ExitStack() as held, self._cluster:
            if demand.takes_real_pool or not self.has_stand_ins:
                self._line_up(held, f"pool-{self.real_seat}", alone=True)
            for name in sorted(demand.exclusive | demand.shared):
                self._line_up(held, name, alone=name in demand.exclusive)
            self._line_up(self._cluster, "cluster", alone=demand.alone)
            yield

    def go_alone(self) -> None:
        """Waits until the others' cases have ended, and holds back their next ones for the rest of this turn."""
        self._cluster.close()
        self._line_up(self._cluster, "cluster", alone=True)

    def _line_up(self, held: contextlib.ExitStack, name: str, *, alone: bool) -> None:
        with self.lock(f"{name}-line"):  # or shared holders could starve a case that runs alone
            held.enter_context(self.lock(name, shared=not alone))
