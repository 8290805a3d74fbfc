"""Known defects: failures of a release that have been traced to the component."""

import functools
import re
from dataclasses import dataclass

import yaml

from gpu_conformance.layout import PACKAGE


@dataclass(frozen=True)
class Defect:
    id: str
    component: str
    versions: tuple[str, ...]
    checks: tuple[str, ...]
    cause: str
    signature: str
    """A regular expression that the failure's message matches. Any other failure of the case is not excused."""
    reproduce: str
    race: bool = False
    findings: tuple[str, ...] = ()
    """The codes under which a diagnosis shows it."""
    link: str = ""

    def explains(self, message: str) -> bool:
        return bool(re.search(self.signature, message, re.S))


@functools.cache
def load() -> tuple[Defect, ...]:
    entries = yaml.safe_load((PACKAGE / "known_defects.yaml").read_text())
    return tuple(
        Defect(**{key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()})  # type: ignore[arg-type]
        for entry in entries
    )


def listed(check: str, component: str, version: str) -> list[Defect]:
    return [
        each for each in load() if each.component == component and version in each.versions and check in each.checks
    ]
