"""Time from no cluster to the first check, on embedded and on kind, for one stack and with warm caches."""

import os
import statistics
import subprocess
import time

from benchmarks.ratios import COMMAND, NotMeasured, Options, Ratio, fill_cache, require_success, scratch

TARGETS = ("embedded", "kind")
CASE_STARTS = b"::test_"
"""With -v, pytest prints a case's name as it starts it."""


def seconds_to_first_check(flags: list[str]) -> float:
    """The run goes on through the readiness cases, because a start counts only if the stack then works."""
    with scratch() as folder:
        command = [*COMMAND, "run", *flags, "-v", "-k", "READY-001 or READY-003"]
        start, first, output = time.monotonic(), None, b""
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            assert run.stdout
            while chunk := os.read(run.stdout.fileno(), 1 << 16):
                output += chunk
                if first is None and CASE_STARTS in output:
                    first = time.monotonic() - start
    require_success(run.returncode, output)
    if first is None:
        raise NotMeasured("no case started")
    return first


def measure(options: Options) -> list[Ratio]:
    for target in TARGETS:
        fill_cache(target, options.flags)
    times: dict[str, list[float]] = {target: [] for target in TARGETS}
    for number in range(1, options.rounds + 1):
        for target in TARGETS:
            times[target].append(seconds_to_first_check(["--target", target, *options.flags]))
            print(f"round {number}: {target} {times[target][-1]:.1f} s", flush=True)
    embedded, kind = (statistics.median(times[target]) for target in TARGETS)
    return [Ratio("To the first check: embedded / kind", embedded, kind, "s", 1 / 4)]
