"""The results of a run. Every report is rendered from these classes, and pydantic reads and writes them as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Annotated, Any, Literal, TypeVar

from gpu_conformance.model.violations import RULES_AT_REST, STANDING_RULES, Violation
from gpu_conformance.profiles import EXPLORE, PROFILES, SITE


class _Constraint:
    """Adds keys to a field's pydantic-core schema. `pydantic.Field` would slow commands that never load pydantic."""

    def __init__(self, **keys: object) -> None:
        self._keys = keys

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], dict[str, object]]) -> object:
        return handler(source) | self._keys


T = TypeVar("T")
# Validation stops at the first bad entry: an error for each of a million entries would take gigabytes.
Many = Annotated[tuple[T, ...], _Constraint(fail_fast=True)]
ByName = Annotated[dict[str, T], _Constraint(fail_fast=True)]
Name = Annotated[str, _Constraint(min_length=1)]
Timestamp = Annotated[float, _Constraint(ge=0, le=253_370_764_800)]
"""Seconds since the epoch, up to the year 9999."""

Status = Literal["passed", "failed", "skipped", "other"]
Level = Literal["MUST", "SHOULD"]
Conformance = Literal["conformant", "not-conformant", "partial", "not-tested"]
Measure = Literal["", "alone", "together", "taken back", "at most", "by borrowing", "by reclaiming"]
ProfileVerdict = Conformance | Literal["not-enabled"]

_Unprobed = Literal["busy", "unfit", "gone", "split", "too large", "not selected", "not reached", "not compared"]
Coverage = Literal["", "probed", "probed earlier", _Unprobed]
"""Whether a probe ran on a node, or why not. It is empty for a check that starts no probe."""

MAX_SHARDS = 256
"""The most jobs that a matrix of GitHub Actions can have."""
NOT_SELECTED = "none of its cases was selected"
NOT_INSTALLED = "is not installed in the cluster"
SEVERITIES = {
    "loses-work": "loses work",
    "leaks-or-over-commits": "leaks or over-commits GPUs",
    "stops-scheduling": "stops scheduling",
    "misreports": "misreports",
}
"""The severities of known defects and their labels, worst first."""


@dataclass(frozen=True)
class Hold:
    """A period in which a pod held GPUs, in seconds from the start of the case. `end` is None if it kept them."""

    pod: str
    node: str
    gpus: float
    start: float
    end: float | None = None
    terminating: float | None = None


@dataclass(frozen=True)
class Mark:
    at: float
    kind: Literal["step", "fault", "violation"]
    text: str


@dataclass(frozen=True)
class Timeline:
    seconds: float
    nodes: ByName[int]
    """The number of GPUs on each node."""
    holds: Many[Hold] = ()
    marks: Many[Mark] = ()


@dataclass(frozen=True)
class KnownDefect:
    id: str
    cause: str
    race: bool = False
    link: str = ""
    component: str = ""
    """The component that has the defect. In a scheduler's case, this may be a job controller."""
    severity: str = ""
    affects: str = ""
    workaround: str = ""
    fixed_in: str = ""


@dataclass(frozen=True)
class Waiver:
    case: str
    """A name or a glob."""
    reason: str
    until: date | None = None
    """The last day on which the waiver applies."""
    node: str = ""
    """A name or a glob. A hardware case is excused only by a waiver that names nodes."""

    @property
    def has_expired(self) -> bool:
        return self.until is not None and self.until < date.today()


@dataclass(frozen=True)
class QueueResult:
    """What a site's queue was promised, and the GPUs that it got in one case."""

    name: str
    parent: str
    guarantee: float
    limit: float | None
    measure: Measure = ""
    got: float = 0
    resource: str = ""
    """If set, the figures are amounts of this resource, which were measured for a comparison in steps of `step`."""
    step: float = 1


@dataclass(frozen=True)
class NodeResult:
    node: str
    status: Status
    message: str = ""
    next_step: str = ""
    coverage: Coverage = ""
    driver: str = ""
    """The driver version, if nvidia-smi reported it."""
    readings: ByName[str] = field(default_factory=dict, hash=False)
    """Values such as the firmware version, with which a later run compares other nodes."""
    waived: str = ""
    """The reason of the waiver that excuses its failure."""

    @property
    def is_fault(self) -> bool:
        return self.status == "other" or (self.status == "failed" and not self.waived)


@dataclass(frozen=True)
class NodeInfo:
    name: str
    uid: str = ""
    instance_type: str = ""
    zone: str = ""
    driver: str = ""
    """The driver version in the node's labels."""


@dataclass(frozen=True)
class ClusterInfo:
    name: str
    server: str
    version: str
    user: str
    nodes: Many[NodeInfo]
    """The nodes that have GPUs."""
    checks: Many[str]
    """The IDs of the checks that a sign-off needs."""
    named_nodes: Many[str] = ()
    """The nodes given with `--nodes`. If there are any, the sign-off covers only these."""
    min_coverage: float = 0
    """The share of the nodes that must pass. At least one node must pass, even if this is 0."""
    hardware: ByName[Any] = field(default_factory=dict)
    """The settings with which the nodes were probed."""
    earlier: ByName[Many[NodeResult]] = field(default_factory=dict)
    """The probe results of each check in the report that `--remaining` names."""


@dataclass(frozen=True)
class Case:
    """One check run against one component."""

    id: Name
    component: Name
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
    """Whether the case counts towards the conformance verdict. A failure fails the run either way.

    It is False for a regression check, if the target can never run the case, if the case observes only the suite's own
    fakes, or if a job controller is missing or caused the failure."""
    known_defect: KnownDefect | None = None
    diagnosis: Many[str] = ()
    evidence: ByName[str] = field(default_factory=dict)
    """The evidence files by their titles, as paths relative to the report folder."""
    timeline: Timeline | None = None
    measurements: ByName[float] = field(default_factory=dict)
    """Measured values by name. They affect no result."""
    profile: str = ""
    suffix: str = ""
    """Distinguishes the cases of one check and component, for example by a parameter."""
    waiver: Waiver | None = None
    excused: bool = False
    """The case failed but does not fail the run, because it is waived or is a tolerated known defect."""
    devices: str = ""
    """The device scheme, unless it is the component's default."""
    violations: Many[Violation] = ()
    """In a failed case, the cause comes first. A passed case may list a defect for which another check fails."""
    nodes: str = ""
    """The kind of kubelet on the case's nodes: `real` or `stand-in`. It is empty if the case had no nodes."""
    configuration: str = ""
    not_enabled: bool = False
    """The case was skipped because a feature is disabled in the installation."""
    queues: Many[QueueResult] = ()
    supports: str = ""
    """The requirement of CNCF's AI conformance for which the case is evidence."""
    by_node: Many[NodeResult] = ()
    required: bool = False
    """The case was skipped, and the run cannot pass without it: the user named it, or something blocked it."""
    title: str = ""
    """The check's name in words."""
    is_mistake: bool = False
    """The case broke in the user's own check, and not in the harness or the cluster."""
    watched_seconds: float = 0
    """The time for which the rules watched the case."""
    suspended: ByName[float] = field(default_factory=dict)
    """For how many of those seconds each rule was suspended, for at least one workload, queue or node."""

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.id, self.component, self.suffix)))

    @property
    def is_judged(self) -> bool:
        return self.status in ("passed", "failed")

    @property
    def fails_run(self) -> bool:
        return (self.status in ("failed", "other") and not self.excused) or (self.status == "skipped" and self.required)

    @property
    def is_new_failure(self) -> bool:
        return self.status == "failed" and not (self.known_defect or self.excused)

    @property
    def is_waived(self) -> bool:
        """Whether a waiver applies today. It may have expired since the run."""
        return self.status == "failed" and self.waiver is not None and not self.waiver.has_expired

    @property
    def severity(self) -> tuple[bool, int]:
        """A sort key. If a case has several results, the most severe one is used."""
        return self.fails_run, ("skipped", "passed", "other", "failed").index(self.status)


@dataclass(frozen=True)
class Configuration:
    """How a component was set up. Neither this nor the input of its digest contains a secret."""

    digest: str
    features: Many[str] = ()
    """The optional features that are enabled, under their upstream names."""
    settings: ByName[str] = field(default_factory=dict)
    """The installed Helm values by dotted key or, on an existing cluster, the component's running configuration."""
    replaced: ByName[str] = field(default_factory=dict)
    """The user's values that do not work on a local cluster. `settings` has their replacements."""
    added: ByName[str] = field(default_factory=dict)
    """The values that the suite added for a local cluster, such as its images."""


@dataclass(frozen=True)
class ComponentInfo:
    version: str
    source: str
    """`supplied`, `official`, `go-module`, `cluster`, or `none` if the release could not be obtained."""
    digest: str = ""
    simulated: Many[str] = ()
    absent: str = ""
    """Why the component was not tested, and what to do about that."""
    notes: Many[str] = ()
    """How the tested release differs from the requested one, or from the releases that the suite knows."""
    configurations: ByName[Configuration] = field(default_factory=dict)


@dataclass(frozen=True)
class Named:
    """A component, profile or file that the user named. At least one of its cases must pass or fail."""

    subject: str
    cases: Many[str] = ()
    reason: str = ""
    """Why it has no case."""


@dataclass(frozen=True)
class RunPlan:
    """Everything that needs a result, fixed before the first case. It is empty in the earliest stored reports."""

    cases: Many[str] = ()
    named: Many[Named] = ()
    is_sign_off: bool = False
    left_out: Many[str] = ()
    """The profiles that the gate leaves out, if this run is the gate."""


@dataclass(frozen=True)
class Shard:
    """What a run with `--shard` records, so that `merge` can tell which shards belong together, and join them."""

    index: Annotated[int, _Constraint(ge=1)]
    count: Annotated[int, _Constraint(le=MAX_SHARDS)]
    plan: RunPlan
    """The plan of all the shards together."""
    suite: str
    """The version of gpu-conformance."""
    inputs: ByName[str]
    """A digest of each thing that the shards must share."""
    waivers: Many[Waiver] = ()
    musts: ByName[tuple[str, str]] = field(default_factory=dict)
    """The component and the profile of each case that a verdict needs, whether or not it was selected."""
    not_installed: Many[str] = ()
    """The components whose charts did not converge."""

    def __str__(self) -> str:
        return f"shard {self.index} of {self.count}"

    def own_plan(self, cases: Sequence[str]) -> RunPlan:
        """Something that the user named is left to `merge` if any of its cases is in another shard."""
        own = set(cases)
        named = tuple(entry for entry in self.plan.named if own.issuperset(entry.cases))
        return replace(self.plan, cases=tuple(cases), named=named)


@dataclass(frozen=True)
class Run:
    target: str
    gpus: Literal["fake", "real"]
    start: Timestamp
    stop: Timestamp
    components: ByName[ComponentInfo]
    cases: Many[Case]
    unrun: ByName[int] = field(default_factory=dict)
    """For each component, how many of its MUST cases were deselected or never reached."""
    problems: Many[str] = ()
    """What keeps the run from passing apart from its cases, such as an interruption or a known defect that passed."""
    unrun_by_profile: ByName[ByName[int]] = field(default_factory=dict)
    """The counts of `unrun`, split by the profiles in which a component has MUST cases."""
    notes: Many[str] = ()
    """Warnings that do not fail the run."""
    cluster: ClusterInfo | None = None
    plan: RunPlan = RunPlan()
    shard: Shard | None = None

    @property
    def is_empty_shard(self) -> bool:
        return self.shard is not None and not self.plan.cases

    @property
    def rules_in_force(self) -> dict[str, float]:
        """The share of the watched time in which each rule was in force for every subject."""
        total, cases = sum(case.watched_seconds for case in self.cases), self.cases
        lost = {rule: sum(case.suspended.get(rule, 0) for case in cases) for rule in STANDING_RULES}
        if any(case.profile == EXPLORE for case in cases):
            lost |= {rule: sum(case.suspended.get(rule, 0) for case in cases) for rule in RULES_AT_REST}
        return {rule: round(max(0, 1 - seconds / total), 3) for rule, seconds in lost.items()} if total > 0 else {}

    def verdict(self, component: str) -> Conformance:
        """Leaves out the site profile, because a mistake in the user's site is not the component's."""
        cases = [case for case in self.cases if case.component == component and case.profile != SITE]
        return _verdict(cases, self.unrun.get(component, 0))

    def profiles(self, component: str) -> dict[str, ProfileVerdict]:
        """Returns a verdict for each profile in which the component has a case."""
        cases = [case for case in self.cases if case.component == component]
        unrun = self.unrun_by_profile.get(component, {})
        present = {*unrun, *(case.profile for case in cases)}
        return {
            name: _profile_verdict([case for case in cases if case.profile == name], unrun.get(name, 0))
            for name in PROFILES
            if name in present
        }


def _profile_verdict(cases: Sequence[Case], unrun: int) -> ProfileVerdict:
    is_off = any(case.not_enabled for case in cases) and not any(case.is_judged for case in cases)
    return "not-enabled" if is_off else _verdict(cases, unrun)


def _verdict(cases: Sequence[Case], unrun: int) -> Conformance:
    counted = [case for case in cases if case.counts]
    musts = {case.status for case in counted if case.level == "MUST"}
    if "failed" in musts:
        return "not-conformant"
    if not any(case.is_judged for case in counted):
        return "not-tested"
    return "conformant" if musts == {"passed"} and not unrun else "partial"
