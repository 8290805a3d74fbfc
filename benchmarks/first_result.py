"""The time from the command to the first case's result, for the default stack and with empty caches."""

import re
import statistics
from dataclasses import replace

from benchmarks import runs
from benchmarks.bare_kind import seconds_for_bare_kind
from benchmarks.ratios import COMMAND, NotMeasured, Options, Ratio, scratch

CACHES = ("GPU_CONFORMANCE_CACHE", "GOMODCACHE", "GOCACHE", "PIP_CACHE_DIR")
RESULT = re.compile(rb"\] (PASSED|FAILED)\b|^(PASSED|FAILED) +\[", re.M)
"""With -v, pytest prints a result after the case's name or, under xdist, after the worker's."""


def seconds_to_first_result(options: Options) -> float:
    flags, report = [*replace(options, stack=None).flags, *options.worker_flags], options.report_dir / "first-result"
    command = [*COMMAND, "run", "--target=embedded", "-v", *flags, f"--report-dir={report}"]
    with scratch() as folder:
        env = {name: str(folder / name.lower()) for name in CACHES} | {"CI": "", "PY_COLORS": "0"}
        done = runs.timed(command, report.with_suffix(".log"), folder, env, until=RESULT)
    if not RESULT.search(done.output):
        done.successful()
        raise NotMeasured("no case passed or failed")
    print(f"first-result: {done.seconds:.1f} s", flush=True)
    return done.seconds


def measure(options: Options) -> list[Ratio]:
    unit = seconds_for_bare_kind(options)
    seconds = statistics.median(seconds_to_first_result(options) for _ in range(options.rounds))
    return [Ratio("The first result with empty caches / bare kind", seconds, unit, "s", 3)]
