"""How long the commands that start no cluster take, against importing pytest."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.ratios import Options, Ratio, require_success, scratch

ROUNDS = 9
CHECKOUT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
REFERENCE = "import pytest"
COMMANDS = {
    REFERENCE: [sys.executable, "-c", "import pytest"],
    "pytest --collect-only": [str(PROGRAMS / "pytest"), "--collect-only"],
    "gpu-conformance --help": [str(PROGRAMS / "gpu-conformance"), "--help"],
}


def seconds(command: list[str], bytecode: Path) -> float:
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(bytecode)}
    start = time.monotonic()
    done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, check=False)
    require_success(done.returncode, done.stdout + done.stderr)
    return time.monotonic() - start


def measure(_: Options) -> list[Ratio]:
    """The commands take turns. The first round writes the bytecode, and is left out."""
    with scratch() as folder:
        rounds = [{name: seconds(command, folder) for name, command in COMMANDS.items()} for _ in range(ROUNDS + 1)]
    medians = {name: statistics.median(each[name] for each in rounds[1:]) for name in COMMANDS}
    reference = medians.pop(REFERENCE)
    return [Ratio(f"{name} / {REFERENCE}", median, reference, "s", 5) for name, median in medians.items()]
