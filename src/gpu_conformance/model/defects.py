"""Known defects: failures of a release that have been traced to the component."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from gpu_conformance.model.results import KnownDefect
from gpu_conformance.model.violations import Violation
from gpu_conformance.versions import number


@dataclass(frozen=True)
class Sign:
    """A violation that a defect causes."""

    rule: str
    subject: str = ""
    """A glob that one of its subjects matches."""
    text: str = ""
    """A regular expression that its message matches, where the rule and the subject do not tell."""

    step: str = ""
    """For the explorer: one that the layout or a step of the episode matches."""

    def matches(self, violation: Violation) -> bool:
        has_subject = not self.subject or any(fnmatchcase(each, self.subject) for each in violation.subjects)
        has_step = not self.step or re.search(rf"^(With nodes| +\d+\.) .*(?:{self.step})", violation.message, re.M)
        has_text = has_step and re.search(self.text, violation.message, re.S)
        return violation.rule == self.rule and has_subject and bool(has_text)


@dataclass(frozen=True)
class Defect:
    id: str
    component: str
    versions: tuple[str, ...]
    """The releases on which it was seen, oldest first."""
    checks: tuple[str, ...]
    cause: str
    signs: tuple[Sign, ...]
    """Any other failure of those checks is not excused."""
    reproduce: str
    form: str = ""
    """Only the cases with this in their suffix have it, such as `memory` or a configuration."""
    race: bool = False
    """It comes and goes. Any other defect fails the run when its case passes on one of `versions`."""
    everywhere: bool = False
    """The audit meets it after many cases. They record it and keep their own result, and only `checks` fail for it."""
    in_any_case: bool = False
    """A race that can strike whenever a pod is scheduled. Its signs then excuse any case, and not only `checks`."""
    findings: tuple[str, ...] = ()
    """The codes under which a diagnosis shows it."""
    link: str = ""
    fixed_in: str = ""
    """The first release known to be free of it."""
    evidence: str = ""
    """A regular expression that a finding's evidence matches: the finding alone may have other causes."""
    explored: tuple[Sign, ...] = ()
    """How the explorer meets it. Once it has, it leaves out the steps that match."""
    found_by_explorer: bool = False
    """No check had it before."""
    severity: str = ""
    """A key of `SEVERITIES`."""
    affects: str = ""
    """What a cluster must have or do to meet it, such as `MPIJobs under Kueue`."""
    workaround: str = ""

    def holds_for(self, version: str) -> bool:
        """From its first bad release up to the one that fixes it."""
        is_fixed = bool(self.fixed_in) and number(version) >= number(self.fixed_in)
        return number(version) >= number(self.versions[0]) and not is_fixed

    def is_met_everywhere_in(self, version: str) -> bool:
        """A build with no number counts as the newest."""
        return self.everywhere and (self.holds_for(version) if number(version) else not self.fixed_in)

    @property
    def releases(self) -> str:
        return f"from {self.versions[0]}" + (f", fixed by {self.fixed_in}" if self.fixed_in else "")

    def as_reported(self) -> KnownDefect:
        advice = (self.component, self.severity, self.affects, self.workaround, self.fixed_in)
        return KnownDefect(self.id, self.cause, self.race, self.link, *advice)

    def explains(self, violation: Violation) -> bool:
        return any(sign.matches(violation) for sign in self.signs)


def read(file: Path, component: str) -> tuple[Defect, ...]:
    """A YAML list with the fields of `Defect`."""
    found = []
    for entry in yaml.load(file.read_text(encoding="utf-8"), yaml.CSafeLoader):
        entry |= {"signs": [Sign(**each) for each in entry["signs"]], "component": component}
        entry["explored"] = [Sign(**each) for each in entry.get("explored", ())]
        entry |= {key: tuple(value) for key, value in entry.items() if isinstance(value, list)}
        found.append(Defect(**entry))
    return tuple(found)
