"""Time from no cluster to the first check, on embedded and on kind, for one stack and with warm caches.

python benchmarks/startup.py --stack kueue,kai [--settings FILE] [--rounds 3]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGETS = ("embedded", "kind")
COMMAND = [sys.executable, "-u", "-m", "gpu_conformance"]
CASE_STARTS = b"::test_"
"""With -v, pytest prints a case's name as it starts it."""


def seconds_to_first_check(options: list[str]) -> float:
    """The run goes on through the readiness cases, because a start counts only if the stack then works."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*COMMAND, "run", *options, "-v", "-k", "READY-001 or READY-003"]
        # An empty state folder holds no kept cluster to reuse.
        env = os.environ | {"GPU_CONFORMANCE_STATE": f"{scratch}/state"}
        start, first, output = time.monotonic(), None, b""
        with subprocess.Popen(command, cwd=scratch, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            assert run.stdout
            while chunk := os.read(run.stdout.fileno(), 1 << 16):
                output += chunk
                if first is None and CASE_STARTS in output:
                    first = time.monotonic() - start
    if run.returncode or first is None:
        sys.exit(f"{output.decode(errors='replace')}\nThe run did not pass, so its time does not count.")
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--stack", default="kueue,kai")
    parser.add_argument("--settings", type=Path, metavar="FILE")
    parser.add_argument("--rounds", type=int, default=1, help="the targets take turns; medians are compared")
    given = parser.parse_args()
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    shared = ["--stack", given.stack, *([f"--settings={given.settings.absolute()}"] if given.settings else [])]
    for target in TARGETS:
        if subprocess.run([*COMMAND, "pull", "--target", target, *shared], check=False).returncode:
            sys.exit(f"cannot fill the cache for {target}")
    times: dict[str, list[float]] = {target: [] for target in TARGETS}
    for number in range(1, given.rounds + 1):
        for target in TARGETS:
            times[target].append(seconds_to_first_check(["--target", target, *shared]))
            print(f"round {number}: {target} {times[target][-1]:.1f} s", flush=True)
    embedded, kind = (statistics.median(times[target]) for target in TARGETS)
    print(f"{given.stack} on {os.cpu_count()} cores: embedded {embedded:.1f} s, kind {kind:.1f} s")
    print(f"embedded / kind = {embedded / kind:.2f}")


if __name__ == "__main__":
    main()
