"""What a run found. Every report is a rendering of this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from gpu_conformance.model.violations import Violation
from gpu_conformance.profiles import PROFILES, SITE

Status = Literal["passed", "failed", "skipped", "other"]
Level = Literal["MUST", "SHOULD"]
Conformance = Literal["conformant", "not-conformant", "partial", "not-tested"]
Measure = Literal["", "alone", "together", "taken back", "at most"]
ProfileVerdict = Conformance | Literal["not-enabled"]

Coverage = Literal[
    "",
    "probed",
    "probed earlier",
    "busy",
    "unfit",
    "gone",
    "split",
    "too large",
    "not selected",
    "not reached",
    "not compared",
]
"""Whether a probe ran on a node, or why not. Empty for a check that only reads."""

NOT_SELECTED = "none of its cases was selected"
NOT_INSTALLED = "is not installed in the cluster"
SEVERITIES = {
    "loses-work": "loses work",
    "leaks-or-over-commits": "leaks or over-commits GPUs",
    "stops-scheduling": "stops scheduling",
    "misreports": "misreports",
}
"""Of known defects, the worst first."""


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
    component: str = ""
    """The one that has the defect, which may be a job controller in a scheduler's case."""
    severity: str = ""
    affects: str = ""
    workaround: str = ""
    fixed_in: str = ""


@dataclass(frozen=True)
class Waiver:
    """The user's decision to live with a failure."""

    case: str
    """A name or a glob."""
    reason: str
    until: date | None = None
    """The last day on which it holds."""
    node: str = ""
    """A name or a glob. Only a waiver that has one excuses a hardware case."""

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


@dataclass(frozen=True)
class NodeResult:
    """What a case found on one node."""

    node: str
    status: Status
    message: str = ""
    next_step: str = ""
    coverage: Coverage = ""
    driver: str = ""
    """Where nvidia-smi has told."""
    readings: dict[str, str] = field(default_factory=dict, hash=False)
    """What a later run needs in order to compare other nodes with this one, such as its firmware."""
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
    """By its label."""


@dataclass(frozen=True)
class ClusterInfo:
    """An existing cluster."""

    name: str
    server: str
    version: str
    user: str
    nodes: tuple[NodeInfo, ...]
    """Those with GPUs."""
    checks: tuple[str, ...]
    """The IDs of those that a sign-off needs."""
    named_nodes: tuple[str, ...] = ()
    """From `--nodes`. The sign-off is then about these alone."""
    min_coverage: float = 0
    """The share of the nodes that must pass. It is 0 in reports from before the setting, which needed one node."""
    hardware: dict[str, Any] = field(default_factory=dict)
    """The settings by which the nodes were probed."""
    earlier: dict[str, tuple[NodeResult, ...]] = field(default_factory=dict)
    """By check: the results of probes in the report that `--remaining` names."""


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
    """False where the target can never run the case, where it observes only our own fakes, or where a job
    controller is missing or to blame."""
    known_defect: KnownDefect | None = None
    diagnosis: tuple[str, ...] = ()
    evidence: dict[str, str] = field(default_factory=dict)
    """A title, and the file that holds it, relative to the report folder."""
    timeline: Timeline | None = None
    measurements: dict[str, float] = field(default_factory=dict)
    """Figures by name. They decide nothing."""
    profile: str = ""
    suffix: str = ""
    """What tells it from other cases of the same check and component, such as a parameter."""
    waiver: Waiver | None = None
    excused: bool = False
    """It failed, and the run does not fail for that: it is waived, or a known defect where those are tolerated."""
    devices: str = ""
    """The device scheme, where it is not the component's usual one."""
    violations: tuple[Violation, ...] = ()
    """Of a failed case, its cause comes first. One that passed may have met a defect that another check fails for."""
    nodes: str = ""
    """`real` or `stand-in`, by their kubelet. Empty where the case got none."""
    configuration: str = ""
    not_enabled: bool = False
    """It was skipped, because the installation has a feature off."""
    queues: tuple[QueueResult, ...] = ()
    supports: str = ""
    """The requirement of CNCF's AI conformance for which it is evidence."""
    by_node: tuple[NodeResult, ...] = ()
    required: bool = False
    """It was skipped, and the run cannot pass without it: the user named it, or something kept it from running."""
    title: str = ""
    """The check's name in words."""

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
        """Today, which may be later than its run."""
        return self.status == "failed" and self.waiver is not None and not self.waiver.has_expired

    @property
    def severity(self) -> tuple[bool, int]:
        """Of several results of one case, the most severe stands."""
        return self.fails_run, ("skipped", "passed", "other", "failed").index(self.status)


@dataclass(frozen=True)
class Configuration:
    """How a component was set up. It holds no secret, and neither does what its digest is taken of."""

    digest: str
    features: tuple[str, ...] = ()
    """The optional ones that are on, by the component's own names."""
    settings: dict[str, str] = field(default_factory=dict)
    """By dotted key: the Helm values as they were installed or, on an existing cluster, what it runs with."""
    replaced: dict[str, str] = field(default_factory=dict)
    """The user's values that a local cluster cannot have. `settings` has what took their place."""
    added: dict[str, str] = field(default_factory=dict)
    """The values that the suite added for a local cluster, such as its images."""


@dataclass(frozen=True)
class ComponentInfo:
    version: str
    source: str
    """`supplied`, `official`, `go-module`, `cluster`, or `none` where it could not be had."""
    digest: str = ""
    simulated: tuple[str, ...] = ()
    absent: str = ""
    """Why it was not tested, and what to do about it."""
    notes: tuple[str, ...] = ()
    """How what was tested differs from what was wanted, or from the releases that the suite knows."""
    configurations: dict[str, Configuration] = field(default_factory=dict)


@dataclass(frozen=True)
class Named:
    """A component, profile or file that the user named. It is shown once any of its cases has passed or failed."""

    subject: str
    cases: tuple[str, ...] = ()
    reason: str = ""
    """Why it has no case."""


@dataclass(frozen=True)
class RunPlan:
    """All that a run must show, fixed before its first case. It is empty in reports from before plans were stored."""

    cases: tuple[str, ...] = ()
    named: tuple[Named, ...] = ()
    is_sign_off: bool = False
    left_out: tuple[str, ...] = ()
    """The profiles outside the gate, where the run is the gate."""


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
    """What keeps the run from passing apart from its cases, such as an interruption or a known defect that passed."""
    stated: dict[str, Conformance] = field(default_factory=dict)
    """Verdicts that a saved report states and that its cases alone do not give."""
    unrun_by_profile: dict[str, dict[str, int]] = field(default_factory=dict)
    """`unrun`, for each component and each profile in which it has a MUST case."""
    notes: tuple[str, ...] = ()
    """What the reader should know, and does not fail the run."""
    cluster: ClusterInfo | None = None
    plan: RunPlan = RunPlan()

    def verdict(self, component: str) -> Conformance:
        """A failure of the user's site is not the component's."""
        cases = [case for case in self.cases if case.component == component and case.profile != SITE]
        return self.stated.get(component) or _verdict(cases, self.unrun.get(component, 0))

    def profiles(self, component: str) -> dict[str, ProfileVerdict]:
        """Leaves out the profiles in which the component has no case."""
        cases = [case for case in self.cases if case.component == component]
        unrun = self.unrun_by_profile.get(component, {})
        present = {*unrun, *(case.profile for case in cases)}
        return {
            name: _of_profile([case for case in cases if case.profile == name], unrun.get(name, 0))
            for name in PROFILES
            if name in present
        }


def _of_profile(cases: Sequence[Case], unrun: int) -> ProfileVerdict:
    verdict = _verdict(cases, unrun)
    is_off = any(case.not_enabled for case in cases) and all(case.status in ("skipped", "other") for case in cases)
    return "not-enabled" if is_off else verdict


def _verdict(cases: Sequence[Case], unrun: int) -> Conformance:
    counted = [case for case in cases if case.counts]
    musts = {case.status for case in counted if case.level == "MUST"}
    if "failed" in musts:
        return "not-conformant"
    if not any(case.status in ("passed", "failed") for case in counted):
        return "not-tested"
    return "conformant" if musts == {"passed"} and not unrun else "partial"
