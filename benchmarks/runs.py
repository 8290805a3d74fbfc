"""Times a command, and keeps its output in a file."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchmarks.ratios import NotMeasured, require_success

POLL_SECONDS = 0.05
CLEAN_UP_SECONDS = 300


@dataclass(frozen=True)
class Timed:
    seconds: float
    code: int
    output: bytes

    def successful(self) -> Self:
        require_success(self.code, self.output)
        return self


def timed(
    command: Sequence[str],
    log: Path,
    folder: Path,
    env: Mapping[str, str] | None = None,
    until: re.Pattern[bytes] | None = None,
) -> Timed:
    """Times the command until it ends. With `until`, it is timed until its output matches, and then interrupted."""
    with log.open("wb") as output:
        start, environment = time.monotonic(), {**os.environ, **(env or {})}
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        try:
            process = subprocess.Popen(command, cwd=folder, env=environment, process_group=0, **streams)
        except OSError as error:
            raise NotMeasured(f"cannot start {command[0]}: {error.strerror}") from None
        try:
            while until and process.poll() is None and not until.search(log.read_bytes()):
                time.sleep(POLL_SECONDS)
            if not until:
                process.wait()
            seconds = time.monotonic() - start
        finally:
            _interrupt(process)
    return Timed(seconds, process.returncode, log.read_bytes())


def _interrupt(process: subprocess.Popen[bytes]) -> None:
    """Does what Ctrl-C does, and waits, so that a run removes its cluster before its state folder is deleted."""
    for number in (signal.SIGINT, signal.SIGKILL):
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(CLEAN_UP_SECONDS)
