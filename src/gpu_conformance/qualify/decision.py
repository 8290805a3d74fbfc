"""From the runs to "go" or "no go". No I/O."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from gpu_conformance.model.results import Case, Run, Waiver
from gpu_conformance.model.verdict import Item, Verdict, decide
from gpu_conformance.profiles import SITE
from gpu_conformance.report.actions import known_defects_of
from gpu_conformance.report.comparison import Change, Comparison, compare
from gpu_conformance.report.differences import lost_features, untested_changes
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import cause_of, first_line, first_of

RERUNS = 2
"""On each side. With the first run that makes three tries, so 2 failures in 3, against none, are a regression."""


def differences(comparison: Comparison) -> list[Change]:
    """The cases that have another result on each side. One that does not apply to a side gains nothing from reruns."""
    return [
        change
        for change in comparison.changes
        if change.old and change.new and change.old.status != change.new.status
        if not any(side.status == "skipped" and not side.required for side in (change.old, change.new))
    ]


@dataclass(frozen=True)
class Failure:
    case: Case
    folder: str
    """Of its run, in the qualification's folder."""

    def __str__(self) -> str:
        """What a reason says after the message: the cause, where it has been traced, and where the evidence is."""
        defect, files = self.case.known_defect, list(self.case.evidence.values())
        place = PurePosixPath(self.folder, files[0]).parent if files else f"{self.folder}/index.html"
        return f"{f' Cause: {defect.cause}' if defect else ''} Evidence: {place}"


@dataclass(frozen=True)
class Decision:
    comparison: Comparison
    """A case that was rerun stands here with the result that its tries support."""
    races: tuple[str, ...]
    """A line for each case that comes and goes, and is no worse on the candidate."""
    evidence: tuple[Item, ...]
    failures: Mapping[str, Failure] = field(default_factory=dict)
    """By case: its first failure on the candidate or in an upgrade."""

    @property
    def verdict(self) -> Verdict:
        return decide((), self.evidence)

    @property
    def against(self) -> tuple[str, ...]:
        """The reasons for "no go"."""
        return tuple(map(self._reason, self.verdict.objections))

    def _reason(self, item: Item) -> str:
        if item.status == "failed" and (failure := self.failures.get(item.subject)):
            return f"{item.subject} {item.reason.rstrip('.')}.{failure}"
        return f"{item.subject} {item.reason}"

    @property
    def fixes(self) -> list[str]:
        """The known defects that the baseline showed and the candidate does not, the worst first; then other cases."""
        before = [change.old for change in self.comparison.of("fixed") if change.old]
        defects = known_defects_of(before)
        lines = [
            f"{defect.id} ({first_of([case.name for case in cases])}): {defect.cause}"
            for defect, cases in defects.items()
        ]
        return lines + [f"{case.name}: {cause_of(case)}" for case in before if case.known_defect not in defects]

    @property
    def remarks(self) -> list[str]:
        changed = [
            f"{change.case.name} fails on both sides, but no longer by {before.id}: {change.note}"
            for change in self.comparison.of("still_failing")
            if change.old and (before := change.old.known_defect)
            if not change.case.known_defect or change.case.known_defect.id != before.id
        ]
        return [*changed, *self.races]

    @property
    def word(self) -> str:
        return "go" if self.verdict.has_passed else "no go"

    @property
    def headline(self) -> str:
        """A "go" on a selection says how little it covers."""
        new = self.comparison.new
        ran = sum(case.level == "MUST" and case.counts and case.is_judged for case in new.cases)
        unrun = sum(new.unrun.values())
        return f"go, on only {ran} of {ran + unrun} MUST cases" if unrun and self.verdict.has_passed else self.word


@dataclass(frozen=True)
class _Tries:
    """The tries of one case on one side that passed or failed."""

    cases: Sequence[Case]

    @classmethod
    def of(cls, name: str, runs: Sequence[Run]) -> "_Tries":
        return cls([case for run in runs for case in run.cases if case.name == name and case.is_judged])

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.cases if case.status == "failed"]

    @property
    def rate(self) -> float:
        return len(self.failures) / len(self.cases)

    @property
    def best(self) -> Case:
        return min(self.cases, key=lambda case: case.severity)

    def __str__(self) -> str:
        return f"{len(self.failures)} of {len(self.cases)}"


def decision_on(
    old: Run,
    new: Run,
    reruns: Sequence[tuple[Run, Run]],
    upgrades: Mapping[str, Run],
    changed: Collection[str] = (),
    waivers: Sequence[Waiver] = (),
    is_race_of_baseline: Callable[[Case], bool] = lambda _: False,
) -> Decision:
    """A case has regressed if the candidate fails it more often than the baseline does.

    `upgrades` are by their folders. `changed` names the components whose release or values differ between the sides.
    `is_race_of_baseline` says whether a failure is a race that the baseline's release is known to have too. Three tries
    cannot tell such a race's rates apart, so it counts only where the candidate failed every try and the baseline
    none.
    """
    races, evidence, old_cases, new_cases = [], list[Item](), {}, {}
    for name in [change.case.name for change in differences(compare(old, new))]:
        before, after = (
            _Tries.of(name, [old, *(run for run, _ in reruns)]),
            _Tries.of(name, [new, *(run for _, run in reruns)]),
        )
        if not before.cases or not after.cases:
            continue
        rates = f"failed {after} tries, and {before} on the baseline"
        is_steady = {before.rate, after.rate} <= {0, 1}
        if after.rate > before.rate and (is_steady or not all(map(is_race_of_baseline, after.failures))):
            failure = after.failures[0]
            failure = failure if is_steady else replace(failure, message=f"{rates}: {failure.message}")
            old_cases[name], new_cases[name] = before.best, failure
        elif not is_steady:
            races.append(f"{name} is a race, and no regression: it {rates}")
            old_cases[name], new_cases[name] = before.failures[0] if after.rate == 1 else before.best, after.best
            if len(after.cases) <= len(reruns):
                evidence.append(
                    Item(name, "not shown", f"has only {len(after.cases)} results in {len(reruns) + 1} tries")
                )
    comparison = compare(_with_cases(old, old_cases), _with_cases(new, new_cases))
    evidence += [
        *comparison.evidence(),
        *_of_set_up(old, new, waivers),
        *_of_baseline(old),
        *_of_coverage(new, changed),
    ]
    # A rerun that passed must not hide that the first try broke.
    evidence += [item for item in _gaps(new, "candidate") if item.subject in new_cases]
    evidence += [item for upgrade in upgrades.values() for item in _of_upgrade(upgrade)]
    runs = {"candidate": new} | {f"candidate-rerun-{at}": run for at, (_, run) in enumerate(reruns, 1)} | dict(upgrades)
    failures = {
        case.name: Failure(case, folder)
        for folder, run in reversed(runs.items())
        for case in run.cases
        if case.status == "failed"
    }
    return Decision(comparison, tuple(races), tuple(evidence), failures)


def _with_cases(run: Run, cases: dict[str, Case]) -> Run:
    return replace(run, cases=tuple(cases.get(case.name, case) for case in run.cases))


def _gaps(run: Run, side: str) -> list[Item]:
    return [
        replace(item, reason=f"was not shown in the {side} run: {first_line(item.reason)}")
        for item in verdict_of(run).not_shown
    ]


def _of_set_up(old: Run, new: Run, waivers: Sequence[Waiver]) -> Iterator[Item]:
    for feature in lost_features(old, new):
        if not any(fnmatchcase(feature, each.case) and not each.has_expired for each in waivers):
            yield Item(feature, "failed", "is on in the baseline, and off in the candidate")
    for change in untested_changes(old, new):
        if not any(fnmatchcase(change.partition(": ")[0], each.case) and not each.has_expired for each in waivers):
            yield Item(change, "not shown", "was not tested, because a local cluster needs its own value there")


def _of_baseline(old: Run) -> list[Item]:
    """The harness must have worked. Cases that the baseline's own files or release blocked may run on the candidate."""
    kept_from_running = {case.name for case in old.cases if case.required} | {named.subject for named in old.plan.named}
    return [item for item in _gaps(old, "baseline") if item.subject not in kept_from_running]


def _of_upgrade(upgrade: Run) -> Iterator[Item]:
    for case in upgrade.cases:
        if case.status != "passed" and not case.is_waived:
            reason = f"is {case.status} in the upgrade run: {cause_of(case)}"
            yield Item(case.name, "failed" if case.status == "failed" else "not shown", reason)
    told = {subject for case in upgrade.cases for subject in (case.name, case.component)}
    yield from (item for item in _gaps(upgrade, "upgrade") if item.subject not in told)


def _of_coverage(new: Run, changed: Collection[str]) -> Iterator[Item]:
    if not any(case.status == "passed" for case in new.cases):
        yield Item("the candidate", "not shown", "passed no case")
    elif not any(case.status == "passed" and case.counts for case in new.cases):
        yield Item("the candidate", "not shown", "passed only cases outside the verdict, so nothing was tested")
    else:
        for name in changed:
            of_the_site = new.profiles(name).get(SITE, "not-tested")
            if new.verdict(name) == "not-tested" and of_the_site in ("not-tested", "not-enabled"):
                yield Item(name, "not shown", "differs between the sides, and none of its cases was judged")
