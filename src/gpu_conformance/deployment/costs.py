"""How long each case took in a recorded run. Shards, the order of cases and the time left all come from this."""

import functools
import json
import statistics
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from gpu_conformance.model.results import Case

FILE = Path(__file__).with_suffix(".json")


def seconds_of(check: str, component: str) -> float:
    """A case with no record, such as one of the user's own, counts as the median."""
    return _recorded().get(f"{check}-{component}") or _median()


def record(cases: Iterable[Case]) -> None:
    times = defaultdict(list)
    for case in cases:
        times[f"{case.id}-{case.component}"].append(case.seconds)
    means = {name: max(round(statistics.mean(times[name]), 1), 0.1) for name in sorted(times)}
    FILE.write_text(json.dumps(means, indent=0) + "\n")


@functools.cache
def _recorded() -> dict[str, float]:
    return dict(json.loads(FILE.read_text()))


@functools.cache
def _median() -> float:
    return statistics.median(_recorded().values())
