"""What a run found. Every report is a rendering of this."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["passed", "failed", "skipped", "other"]
Level = Literal["MUST", "SHOULD"]
Verdict = Literal["conformant", "not-conformant", "partial", "not-tested"]


@dataclass(frozen=True)
class Hold:
    """A pod held GPUs of a node. Times are seconds from the start of the case; `end` is None if it never let go."""

    pod: str
    node: str
    gpus: float
    start: float
    end: float | None = None
    terminating: float | None = None


@dataclass(frozen=True)
class Mark:
    """A moment of a case."""

    at: float
    kind: Literal["step", "fault", "violation"]
    text: str


@dataclass(frozen=True)
class Timeline:
    seconds: float
    nodes: dict[str, int]
    """The GPUs of each node."""
    holds: tuple[Hold, ...] = ()
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class KnownDefect:
    id: str
    cause: str
    race: bool = False
    link: str = ""


@dataclass(frozen=True)
class Case:
    """One check run against one component."""

    id: str
    component: str
    level: Level
    subject: str
    requirement: str
    status: Status
    seconds: float = 0.0
    message: str = ""
    """What was seen, or why the case did not run."""
    trace: str = ""
    rerun: str = ""
    counts: bool = True
    """False where the target can never run the case, or where it observes only our own fakes."""
    known_defect: KnownDefect | None = None
    diagnosis: tuple[str, ...] = ()
    evidence: dict[str, str] = field(default_factory=dict)
    """A title, and the file that holds it, relative to the report folder."""
    timeline: Timeline | None = None
    measurements: dict[str, float] = field(default_factory=dict)
    """Figures by name. They decide nothing."""

    @property
    def name(self) -> str:
        return f"{self.id}-{self.component}"


@dataclass(frozen=True)
class ComponentInfo:
    version: str
    source: str
    """`supplied`, `official`, `go-module`, `cluster`, or `none` where it could not be had."""
    digest: str = ""
    simulated: tuple[str, ...] = ()
    absent: str = ""
    """Why it was not tested, and what to do about it."""


@dataclass(frozen=True)
class Run:
    target: str
    gpus: Literal["fake", "real"]
    start: float
    stop: float
    """Both in seconds since the epoch."""
    components: dict[str, ComponentInfo]
    cases: tuple[Case, ...]
    unrun: dict[str, int] = field(default_factory=dict)
    """For each component, how many of its MUST cases were deselected or never reached."""
    problems: tuple[str, ...] = ()
    """What fails the run apart from its cases, such as an interruption or a known defect that passed."""
    stated: dict[str, Verdict] = field(default_factory=dict)
    """Verdicts that a saved report states and that its cases alone do not give."""

    def verdict(self, component: str) -> Verdict:
        if component in self.stated:
            return self.stated[component]
        cases = [case for case in self.cases if case.component == component and case.counts]
        musts = {case.status for case in cases if case.level == "MUST"}
        if "failed" in musts:
            return "not-conformant"
        if not any(case.status in ("passed", "failed") for case in cases):
            return "not-tested"
        return "conformant" if musts == {"passed"} and not self.unrun.get(component) else "partial"
