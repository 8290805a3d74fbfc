"""Runs other programs, and ends them when the run is interrupted."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from gpu_conformance.errors import HarnessError

_running: set[subprocess.Popen[str]] = set()


class CommandFailed(HarnessError):
    def __init__(self, program: str, output: str) -> None:
        self.output = "\n".join(
            [line for line in output.strip().splitlines() if not line.startswith("level=INFO")][-12:]
        )
        super().__init__(f"{program}: {self.output}")

    @property
    def last_line(self) -> str:
        return self.output.rpartition("\n")[2].strip()


def run(
    command: Sequence[str | Path],
    *,
    seconds: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: IO[bytes] | None = None,
    give_up: Callable[[], str | None] = lambda: None,
) -> str:
    """Returns what the program printed. `give_up` is asked twice a second for a reason to stop waiting."""
    program = Path(command[0]).name
    try:
        process = subprocess.Popen(
            command,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            process_group=0,
        )
    except OSError as error:
        raise CommandFailed(program, error.strerror or str(error)) from None
    _running.add(process)
    deadline = time.monotonic() + seconds
    try:
        while True:
            try:
                output, errors = process.communicate(timeout=0.5)
                break
            except subprocess.TimeoutExpired:
                if reason := give_up() or (time.monotonic() > deadline and f"no result within {seconds:.0f} s"):
                    raise CommandFailed(program, reason) from None
    finally:
        _end(process)
    if process.returncode:
        raise CommandFailed(program, errors.strip() or output.strip() or f"exit code {process.returncode}")
    return output


def end_all() -> None:
    """Ends the programs that other threads are still waiting for."""
    for process in list(_running):
        _end(process)


def _end(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    _running.discard(process)
