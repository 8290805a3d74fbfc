"""Removes the Helm values that depend on the user's own cluster, so that the chart's defaults apply locally."""

import re
from collections.abc import Iterator
from typing import Any

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.kube.kinds import Obj

_OF_ANY_CHART = (
    r"(?i:.*(node_?selector|affinity|topologySpreadConstraints|pull_?secrets?|priority_?class_?name"
    r"|(service|pod)Monitor|prometheus(Rules?)?|cert-?Manager|kueueViz|metrics_enable))"
)
"""The keys that refer to a cluster's nodes, registries or other operators."""


def make_portable(chart: Chart, values: Obj, also: str = "") -> list[str]:
    """Changes the values, and returns a note for each change. `also` is a regular expression for more dotted paths."""
    pattern = re.compile("|".join(filter(None, (_OF_ANY_CHART, chart.foreign_values, also))))
    return [*_drop(values, pattern), *chart.make_portable(values)]


def _drop(values: Any, pattern: re.Pattern[str], path: str = "") -> Iterator[str]:
    for index, item in enumerate(values) if isinstance(values, list) else ():
        yield from _drop(item, pattern, f"{path}[{index}]")
    for key, value in list(values.items()) if isinstance(values, dict) else ():
        place = f"{path}.{key}".lstrip(".")
        if not pattern.fullmatch(place):
            yield from _drop(value, pattern, place)
        elif _needs_something(value):
            del values[key]
            yield f"{place}, which is about that cluster"


def _needs_something(value: Any) -> bool:
    """Every cluster has the PriorityClasses whose names start with `system-`."""
    is_off = isinstance(value, dict) and False in (value.get("enabled"), value.get("enable"))
    return bool(value) and not is_off and not str(value).startswith("system-")
