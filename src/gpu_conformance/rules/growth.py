"""The rule `growth`: no list in an object keeps getting the same entry again."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Observation, Violation, as_facts

RULE = "growth"
REPEATS = 3
_PER_OCCURRENCE = re.compile(r"(?i)time(stamp)?$|^transitionID$|^observedGeneration$")


@dataclass(frozen=True)
class ObjectSeen(Observation):
    obj: Obj

    def violations(self) -> list[Violation]:
        found, title = [], objects.title(self.obj)
        for path, entries in _lists(self.obj, ""):
            repeats = max(Counter(map(_without_times, entries)).values())
            if repeats >= REPEATS:
                message = f"{title} grows: of the {len(entries)} entries of {path}, {repeats} are the same"
                facts = as_facts({"kind": self.obj["kind"], "field": path})
                found.append(Violation(RULE, (objects.name(self.obj),), message, facts))
        return found


def _lists(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    """Leaves out lists of plain values, where repeats are usual, and those in a dated entry, written whole."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lists(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        if len(value) >= REPEATS and (isinstance(value[0], dict) or path.endswith("finalizers")):
            yield path, value
        for inner in value:
            is_dated = isinstance(inner, dict) and any(map(_PER_OCCURRENCE.search, inner))
            yield from () if is_dated else _lists(inner, path)


def _without_times(entry: Any) -> str:
    if isinstance(entry, dict):
        entry = {key: value for key, value in entry.items() if not _PER_OCCURRENCE.search(key)}
    return json.dumps(entry, sort_keys=True)
