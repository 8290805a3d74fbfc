"""Where xdist's controller and its workers leave things for each other.

The controller collects nothing, so the workers tell it what they collected. They then wait while it prepares the run.
"""

import fcntl
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from gpu_conformance.plugin.start import Prepared, Tests


@dataclass(frozen=True)
class Selection:
    tests: "Tests"
    has_errors: bool


class WorkerHandshake:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._gate: IO[str] | None = None

    def close_gate(self) -> None:
        self._gate = (self.folder / "gate").open("w")
        fcntl.flock(self._gate, fcntl.LOCK_EX)

    def open_gate(self, prepared: "Prepared | None" = None) -> None:
        """With nothing, the workers give up."""
        if self._gate and not self._gate.closed:
            self._put("prepared", prepared)
            self._gate.close()

    def await_preparation(self) -> "Prepared | None":
        with (self.folder / "gate").open() as gate:
            fcntl.flock(gate, fcntl.LOCK_SH)
        file = self.folder / "prepared"
        return pickle.loads(file.read_bytes()) if file.exists() else None

    def announce(self, selection: Selection) -> None:
        self._put("selection", selection)

    def selection(self) -> Selection | None:
        """None where no check was collected."""
        file = self.folder / "selection"
        return pickle.loads(file.read_bytes()) if file.exists() else None

    def _put(self, name: str, value: object) -> None:
        draft = self.folder / f"{name}.{os.getpid()}"
        draft.write_bytes(pickle.dumps(value))
        draft.replace(self.folder / name)
