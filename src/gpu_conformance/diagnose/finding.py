"""An observation is about one subject. A finding combines the observations that have the same cause."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Symptom:
    """Observations with the same code, severity and `cause` become one finding.

    `severity`, `next_step` and `summary` default to those of the code. `component` and `node` are set if the code
    and the subject do not imply them. A `vague` observation is dropped if its subject has a more specific one.
    """

    code: str
    subject: str
    evidence: str
    cause: str = ""
    severity: Severity | None = None
    next_step: str = ""
    component: str = ""
    summary: str = ""
    node: str = ""
    vague: bool = False

    @property
    def identity(self) -> str:
        return f"{self.code} {self.subject}"


@dataclass(frozen=True)
class Finding:
    """`subject` names the first few of `subjects`, and `caused_by` an earlier finding. All text is safe to print."""

    code: str
    severity: Severity
    subject: str
    evidence: tuple[str, ...]
    next_step: str
    summary: str = ""
    subjects: tuple[str, ...] = ()
    caused_by: str = ""

    def __str__(self) -> str:
        if self.caused_by:
            return f"  so: {self.code} on {self.subject}: {self.summary}\n    - {self.evidence[0]}"
        lines = [f"{self.severity} {self.code}: {self.summary}", f"  on: {self.subject}"]
        return "\n".join([*lines, *(f"  - {line}" for line in self.evidence), f"  next: {self.next_step}"])


def some(names: Iterable[str], limit: int = 3) -> str:
    names = list(names)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def gpus(count: float) -> str:
    return f"{round(count, 3):.12g} GPU{'' if count == 1 else 's'}"
