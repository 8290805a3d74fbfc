"""How long the commands that start no cluster take, against importing pytest."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.ratios import Options, Ratio, require_success

ROUNDS = 9
CHECKOUT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
REFERENCE = "import pytest"
COMMANDS = {
    REFERENCE: [sys.executable, "-c", "import pytest"],
    "pytest --collect-only": [str(PROGRAMS / "pytest"), "--collect-only"],
    "gpu-conformance --help": [str(PROGRAMS / "gpu-conformance"), "--help"],
}


def seconds(command: list[str]) -> float:
    start = time.monotonic()
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, check=False)
    require_success(done.returncode, done.stdout + done.stderr)
    return time.monotonic() - start


def measure(_: Options) -> list[Ratio]:
    """The commands take turns. The first round writes the bytecode, and is left out."""
    rounds = [{name: seconds(command) for name, command in COMMANDS.items()} for _ in range(ROUNDS + 1)][1:]
    medians = {name: statistics.median(each[name] for each in rounds) for name in COMMANDS}
    reference = medians.pop(REFERENCE)
    return [Ratio(f"{name} / {REFERENCE}", median, reference, "s", 5) for name, median in medians.items()]
