"""Totals, groupings and short texts that several reports share."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.model.results import Case, ComponentInfo, Conformance, Run, Status
from gpu_conformance.profiles import SITE

_SENTENCE_END = re.compile(r"[.?](?= )")


@dataclass(frozen=True)
class ComponentResult:
    name: str
    info: ComponentInfo
    verdict: Conformance
    cases: tuple[Case, ...]
    unrun: int

    def count(self, status: Status) -> int:
        return sum(case.status == status for case in self.cases)

    @property
    def known(self) -> int:
        return sum(case.status == "failed" and case.known_defect is not None for case in self.cases)

    @property
    def uncounted(self) -> int:
        return sum(not case.counts for case in self.cases)

    @property
    def why_not_tested(self) -> str:
        if self.verdict != "not-tested":
            return ""
        if self.info.absent:
            return self.info.absent
        if not self.cases:
            return "none of its cases was selected or reached"
        if all(case.profile == SITE for case in self.cases):
            return "only your site was tested, which does not count towards this verdict"
        if self.uncounted == len(self.cases):
            return "none of its cases counts towards the verdict"
        return "none of the cases that count towards the verdict passed or failed"


def component_results(run: Run) -> list[ComponentResult]:
    """Returns a result for each component, including those that appear only in a case."""
    cases: dict[str, list[Case]] = {name: [] for name in run.components}
    for case in run.cases:
        cases.setdefault(case.component, []).append(case)
    unlisted = ComponentInfo(version="", source="")
    return [
        ComponentResult(name, run.components.get(name, unlisted), run.verdict(name), tuple(own), run.unrun.get(name, 0))
        for name, own in cases.items()
    ]


def by_reason(run: Run, status: Status) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in run.cases:
        if case.status == status:
            groups[case.message.strip() or "no reason was given"].append(case)
    return dict(groups)


def first_line(text: str, limit: int = 300) -> str:
    """Shortens the first line to whole sentences, at least one. A sentence over three times the limit is cut."""
    line = text.strip().partition("\n")[0]
    if len(line) <= limit:
        return line
    ends = [end.end() for end in _SENTENCE_END.finditer(line[: 3 * limit + 1])] or [len(line)]
    end = max([end for end in ends if end <= limit], default=ends[0])
    return line[:end] if end <= 3 * limit else f"{line[: limit - 3]}..."


def cause_of(case: Case) -> str:
    return cause_in(case.message)


def cause_in(message: str) -> str:
    """Returns the first line of the message, and its `Seen` line if that comes before any other expectation."""
    lines = message.splitlines()[1:]
    seen = next((line for line in lines if line.startswith(("Seen", "Expected"))), "")
    return f"{first_line(message)} {first_line(seen) if seen.startswith('Seen') else ''}".strip()


def first_of(names: Sequence[str], count: int = 1) -> str:
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
