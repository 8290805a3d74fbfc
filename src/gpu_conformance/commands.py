"""Runs subprocesses, and kills them when the run is interrupted."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import IO

from gpu_conformance import scratch
from gpu_conformance.errors import HarnessError

_THREADS = 10
_groups: set[int] = set()  # process groups of the running commands, in all threads
GO_TUNING = {"GOGC": "300"}
"""The environment for Go programs. With the default GOGC, garbage collection is the API server's largest CPU cost."""


class CommandFailed(HarnessError):
    def __init__(self, program: str, output: str) -> None:
        lines = [line for line in output.strip().splitlines() if not line.startswith("level=INFO")]
        self.output = "\n".join(lines[-12:])
        self.last_line = self.output.rpartition("\n")[2].strip()
        super().__init__(f"{program}: {self.output}")


def run(
    command: Sequence[str | Path],
    *,
    seconds: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: IO[bytes] | None = None,
    give_up: Callable[[], str | None] = lambda: None,
) -> str:
    """Returns the program's stdout. `give_up` is called twice a second, and may return a reason to stop waiting."""
    program = Path(command[0]).name
    with _process_group() as group:
        try:
            process = subprocess.Popen(
                command,
                env={**os.environ, "TMPDIR": str(scratch.folder()), **(env or {})},
                cwd=cwd,
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                process_group=group,
            )
        except OSError as error:
            raise CommandFailed(program, error.strerror or str(error)) from None
        deadline = time.monotonic() + seconds
        with process:
            try:
                while True:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        output, errors = process.communicate(timeout=0.5)
                        break
                    if reason := give_up() or (time.monotonic() > deadline and f"no result within {seconds:.0f} s"):
                        raise CommandFailed(program, reason)
            finally:
                _kill(group)
    if process.returncode:
        raise CommandFailed(program, errors.strip() or output.strip() or f"exit code {process.returncode}")
    return output


@contextlib.contextmanager
def background() -> Iterator[ThreadPool]:
    """Yields threads for work that runs programs. An error or an interrupt ends those, and waits for no thread."""
    with ThreadPool(_THREADS) as threads:
        try:
            yield threads
        except BaseException:
            end_all()
            raise


def end_all() -> None:
    """Kills the programs that other threads are still waiting for."""
    for group in list(_groups):
        _kill(group)


@contextlib.contextmanager
def _process_group() -> Iterator[int]:
    """Yields a process group that dies with this process, even on SIGKILL: its leader kills it when stdin closes."""
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 -$$"], stdin=subprocess.PIPE, process_group=0) as leader:
        _groups.add(leader.pid)
        try:
            yield leader.pid
        finally:
            _groups.discard(leader.pid)


def _kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        os.killpg(group, signal.SIGKILL)
