"""The rule `turned-off`: a part that the Helm values turn off is not installed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpu_conformance.model.violations import Observation, Violation, as_facts

RULE = "turned-off"
_SWITCH = re.compile(r"(\w+?)[._]?[eE]nabled?$")


@dataclass(frozen=True)
class PartsSeen(Observation):
    component: str
    switches: tuple[str, ...]  # the dotted paths of the values that are false
    installed: tuple[str, ...]  # the titles of its Deployments and DaemonSets

    def violations(self) -> list[Violation]:
        message = "the values of {} set {}: false, and {} is installed"
        return [
            Violation(RULE, (self.component,), message.format(self.component, path, title), as_facts({"value": path}))
            for path in self.switches
            for title in self.installed
            if (part := _SWITCH.search(path)) and _is_named_after(title, part[1])
        ]


def false_values(values: Any, path: str = "") -> Iterator[str]:
    if values is False:
        yield path
    for key, inner in values.items() if isinstance(values, dict) else ():
        yield from false_values(inner, f"{path}.{key}".lstrip("."))


def _is_named_after(title: str, part: str) -> bool:
    """`migManager` is the part of `nvidia-mig-manager`, and `dcgm` is not that of `nvidia-dcgm-exporter`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", "-", part).lower()
    return bool(re.search(rf"[/-]{re.escape(words)}(s|-daemonset)?$", title))
