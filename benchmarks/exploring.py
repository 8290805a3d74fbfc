"""The explorer's pace against a bare kind start, and whether its memory grows from episode to episode."""

import os
import subprocess
import time
from dataclasses import replace

from benchmarks.bare_kind import seconds_for_bare_kind
from benchmarks.processes import usage_below
from benchmarks.ratios import COMMAND, NotMeasured, Options, Ratio, fill_cache, require_success, scratch
from gpu_conformance.report import ctrf

MINUTES, WORKERS, OPERATIONS = 3, "4", 200


def measure(options: Options) -> list[Ratio]:
    options = replace(options, stack=options.stack or "kubernetes")
    reference, workers = seconds_for_bare_kind(options), options.workers or WORKERS
    fill_cache("embedded", options.flags)
    command = [*COMMAND, "explore", "--target=embedded", f"--minutes={MINUTES}", "-q", "-n", workers, *options.flags]
    peaks: list[float] = []
    with scratch() as folder, (folder / "output").open("wb") as output:
        with subprocess.Popen(command, cwd=folder, env=os.environ | {"CI": "1"}, stdout=output, stderr=output) as run:
            while run.poll() is None:
                peaks.append(sum(each.peak_megabytes for each in usage_below(run.pid).values() if each.is_harness))
                time.sleep(2)
        require_success(run.returncode, (folder / "output").read_bytes())
        cases = ctrf.read(folder / "reports" / "report.json").cases
    if not (operations := sum(case.measurements.get("operations", 0) for case in cases)):
        raise NotMeasured("no episode was played")
    seconds = sum(case.seconds for case in cases) / int(workers)
    print(f"{len(cases)} episodes, {operations:g} operations in {seconds:.0f} s", flush=True)
    return [
        Ratio(f"{OPERATIONS} operations / bare kind", OPERATIONS * seconds / operations, reference, "s", 1),
        Ratio("Peak memory at the end / half-way", max(peaks), max(peaks[: len(peaks) // 2]), "MB", 1.05),
    ]
