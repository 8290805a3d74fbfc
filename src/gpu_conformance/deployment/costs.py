"""How long each case took in a recorded run. Shards, the order of cases and the time left all come from this."""

import functools
import json
import statistics
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")


def seconds_of(check: str, component: str) -> float:
    """A case with no record, such as one of the user's own, counts as the median."""
    return _recorded().get(f"{check}-{component}") or _median()


@functools.cache
def _recorded() -> dict[str, float]:
    return dict(json.loads(FILE.read_text()))


@functools.cache
def _median() -> float:
    return statistics.median(_recorded().values())
