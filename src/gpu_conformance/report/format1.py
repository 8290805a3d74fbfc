"""What a reader accepts as format 1 of report.json. Only the public fields are required; unknown ones are ignored."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, FailFast, Field, field_validator

from gpu_conformance.model.results import (
    ClusterInfo,
    Configuration,
    Conformance,
    Hold,
    KnownDefect,
    Level,
    Mark,
    NodeResult,
    QueueResult,
    RunPlan,
    Status,
    Waiver,
)
from gpu_conformance.model.violations import Violation

_YEAR_9999 = 253_370_764_800
Name = Annotated[str, Field(min_length=1)]
Seconds = Annotated[float, Field(ge=0, le=_YEAR_9999)]
Milliseconds = Annotated[float, Field(ge=0, le=_YEAR_9999 * 1000)]
T = TypeVar("T")
# These stop at the first bad entry: an error for each of a million would take gigabytes.
Many = Annotated[tuple[T, ...], FailFast()]
ByName = Annotated[dict[str, T], FailFast()]


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class Attachment(_Part):
    name: str
    path: str


class Timeline(_Part):
    seconds: float
    nodes: ByName[int]
    holds: Many[Hold] = ()
    marks: Many[Mark] = ()


class CaseExtra(_Part):
    id: Name
    component: Name
    level: Level
    subject: str = ""
    requirement: str = ""
    seconds: float | None = None
    rerun: str = ""
    counts: bool = True
    known_defect: KnownDefect | None = None
    diagnosis: Many[str] = ()
    timeline: Timeline | None = None
    measurements: ByName[float] = {}
    profile: str = ""
    suffix: str = ""
    waiver: Waiver | None = None
    excused: bool = False
    devices: str = ""
    nodes: str = ""
    violations: Many[Violation] = ()
    configuration: str = ""
    not_enabled: bool = False
    required: bool = False
    title: str = ""
    supports: str = ""
    queues: Many[QueueResult] = ()
    by_node: Many[NodeResult] = ()

    @field_validator("known_defect", mode="before")
    @classmethod
    def _widen(cls, value: object) -> object:
        """Other programs may mark a known defect with only its ID, or with `true`."""
        if isinstance(value, dict):
            return {"id": "unnamed", "cause": ""} | value
        if isinstance(value, str | bool):
            return {"id": "unnamed" if value is True else value, "cause": ""} if value else None
        return value


class Test(_Part):
    status: Status
    duration: Milliseconds = 0
    message: str | None = None
    trace: str | None = None
    attachments: Many[Attachment] = ()
    extra: CaseExtra


class Component(_Part):
    version: str | None
    source: str | None
    verdict: Conformance
    digest: str = ""
    simulated: Many[str] = ()
    absent: str = ""
    configurations: ByName[Configuration] = {}
    notes: Many[str] = ()


class RunExtra(_Part):
    target: str
    gpus: Literal["fake", "real"]
    components: ByName[Component]
    start: Seconds | None = None
    stop: Seconds | None = None
    unrun: ByName[int] = {}
    unrun_by_profile: ByName[ByName[int]] = {}
    problems: Many[str] = ()
    cluster: ClusterInfo | None = None
    plan: RunPlan = RunPlan()
    notes: Many[str] = ()


class Summary(_Part):
    start: Milliseconds = 0
    stop: Milliseconds = 0


class Results(_Part):
    summary: Summary = Field(default_factory=Summary)
    tests: Many[Test]
    extra: RunExtra


class Report(_Part):
    results: Results
