"""`python -m benchmarks.costs REPORT` records each case's time, from a run of the whole catalogue."""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from gpu_conformance.deployment.costs import FILE
from gpu_conformance.report import ctrf


def record(report: Path) -> None:
    times = defaultdict(list)
    for case in ctrf.read(report).cases:
        times[f"{case.id}-{case.component}"].append(case.seconds)
    means = {name: max(round(statistics.mean(times[name]), 1), 0.1) for name in sorted(times)}
    FILE.write_text(json.dumps(means, indent=0) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
