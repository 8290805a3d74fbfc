"""Decides whether a command passed. A pass needs a result for everything that was planned."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Result = Literal["passed", "failed", "incomplete"]
ItemStatus = Literal["passed", "not shown", "failed"]
THE_RUN, NO_RESULT = "the run", "the run ended before it had a result"


@dataclass(frozen=True)
class Item:
    """The result for one case, component, profile, file or node. An excused failure has the status `passed`."""

    subject: str
    status: ItemStatus
    reason: str = ""


@dataclass(frozen=True)
class Verdict:
    failures: tuple[Item, ...]
    not_shown: tuple[Item, ...]

    @property
    def result(self) -> Result:
        return "failed" if self.failures else "incomplete" if self.not_shown else "passed"

    @property
    def has_passed(self) -> bool:
        return self.result == "passed"

    @property
    def exit_code(self) -> int:
        return 0 if self.has_passed else 1

    @property
    def not_passed(self) -> tuple[Item, ...]:
        return (*self.failures, *self.not_shown)


def decide(plan: Iterable[str], evidence: Iterable[Item]) -> Verdict:
    """A planned subject with no evidence is `not shown`. Evidence about unplanned subjects counts too."""
    items = list(dict.fromkeys(evidence))
    known = {item.subject for item in items}
    items += [Item(subject, "not shown", NO_RESULT) for subject in dict.fromkeys(plan) if subject not in known]
    if not items:
        items.append(Item(THE_RUN, "not shown", "nothing was planned"))
    failures = tuple(item for item in items if item.status == "failed")
    return Verdict(failures, tuple(item for item in items if item.status == "not shown"))
