"""How long the commands that start no cluster take, against importing pytest."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.ratios import CHECKOUT, COMMAND, Options, Ratio, require_success, scratch

ROUNDS = 9
PROGRAMS = Path(sys.executable).parent
REFERENCE = "import pytest"
CASE = "ALLOC-001-kueue"
COMMANDS = {
    "pytest --collect-only": [str(PROGRAMS / "pytest"), "--collect-only"],
    "gpu-conformance --help": [str(PROGRAMS / "gpu-conformance"), "--help"],
}


def seconds(command: list[str], bytecode: Path) -> float:
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(bytecode)}
    start = time.monotonic()
    done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, check=False)
    require_success(done.returncode, done.stdout + done.stderr)
    return time.monotonic() - start


def ratios(commands: dict[str, list[str]], folder: Path, limit: float) -> list[Ratio]:
    """The commands take turns. The first round writes the bytecode, and is left out."""
    commands = {REFERENCE: [sys.executable, "-c", REFERENCE], **commands}
    rounds = [{name: seconds(command, folder) for name, command in commands.items()} for _ in range(ROUNDS + 1)]
    medians = {name: statistics.median(each[name] for each in rounds[1:]) for name in commands}
    reference = medians.pop(REFERENCE)
    return [Ratio(f"{name} / {REFERENCE}", median, reference, "s", limit) for name, median in medians.items()]


def measure(_: Options) -> list[Ratio]:
    with scratch() as folder:
        return ratios(COMMANDS, folder, 5)


def measure_again(options: Options) -> list[Ratio]:
    flags = ["--target=embedded", *replace(options, stack="kueue").flags]
    with scratch() as folder:
        try:
            seconds([*COMMAND, "up", *flags], folder)
            run = [*COMMAND, "run", *flags, "-k", CASE, f"--report-dir={folder}/reports"]
            return ratios({f"{CASE} on a kept cluster": run}, folder, 15)
        finally:
            seconds([*COMMAND, "down"], folder)
