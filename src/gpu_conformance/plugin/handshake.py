"""How xdist's controller and its workers hand each other the selected cases and the prepared run."""

import fcntl
import os
import pickle
from pathlib import Path
from typing import IO, Any


class WorkerHandshake:
    """The controller collects nothing, so the workers leave it their selection, and wait while it prepares the run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._gate: IO[str] | None = None

    def close_gate(self) -> None:
        self._gate = (self.folder / "gate").open("w")
        fcntl.flock(self._gate, fcntl.LOCK_EX)

    def open_gate(self, prepared: object = None) -> None:
        """Releases the workers. If `prepared` is None, they exit."""
        if self._gate and not self._gate.closed:
            self.put("prepared", prepared)
            self._gate.close()

    def await_preparation(self) -> Any:
        with (self.folder / "gate").open() as gate:
            fcntl.flock(gate, fcntl.LOCK_SH)
        return self.get("prepared")

    def get(self, name: str) -> Any:
        file = self.folder / name
        return pickle.loads(file.read_bytes()) if file.exists() else None

    def put(self, name: str, value: object) -> None:
        draft = self.folder / f"{name}.{os.getpid()}"
        draft.write_bytes(pickle.dumps(value))
        draft.replace(self.folder / name)
