"""Decides "go" or "no go" from the runs of a qualification."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from gpu_conformance.model.results import Case, Run, Waiver
from gpu_conformance.model.verdict import Item, Verdict, decide
from gpu_conformance.report.actions import known_defects_of
from gpu_conformance.report.comparison import Change, Comparison, compare, lost_features, untested_changes
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import cause_of, first_line, first_of

RERUNS = 2
"""The reruns on each side. With the first run, a case gets three tries."""


def differences(comparison: Comparison) -> list[Change]:
    """Returns the cases to rerun: those whose results differ, unless they do not apply to one side."""
    return [
        change
        for change in comparison.changes
        if change.old and change.new and change.old.status != change.new.status
        if not any(side.status == "skipped" and not side.required for side in (change.old, change.new))
    ]


@dataclass(frozen=True)
class Decision:
    comparison: Comparison
    """For a case that was rerun, this has one result that sums up its tries."""
    races: tuple[str, ...]
    """A line for each flaky case that is no worse on the candidate."""
    evidence: tuple[Item, ...]
    details: Mapping[str, str]
    """The cause and the evidence of each case's first failure, on the candidate or in an upgrade."""

    @property
    def verdict(self) -> Verdict:
        return decide((), self.evidence)

    @property
    def against(self) -> tuple[str, ...]:
        """The reasons for "no go"."""
        return tuple(map(self._reason, self.verdict.not_passed))

    def _reason(self, item: Item) -> str:
        if item.status == "failed" and item.subject in self.details:
            return f"{item.subject} {item.reason.rstrip('.')}. {self.details[item.subject]}"
        return f"{item.subject} {item.reason}"

    @property
    def fixes(self) -> list[str]:
        """The known defects that the candidate fixes, worst first, and then the other fixed cases."""
        before = [change.old for change in self.comparison.of("fixed") if change.old]
        defects = known_defects_of(before)
        names = {defect: first_of([case.name for case in cases]) for defect, cases in defects.items()}
        lines = [f"{defect.id} ({names[defect]}): {defect.cause}" for defect in defects]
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
        """The decision. A "go" for a selection of cases also says how many MUST cases ran."""
        new = self.comparison.new
        ran = sum(case.level == "MUST" and case.counts and case.is_judged for case in new.cases)
        unrun = sum(new.unrun.values())
        return f"go, on only {ran} of {ran + unrun} MUST cases" if unrun and self.verdict.has_passed else self.word


class _Tries:
    """The tries of one case on one side that passed or failed."""

    def __init__(self, name: str, runs: Sequence[Run]) -> None:
        self.cases = [case for run in runs for case in run.cases if case.name == name and case.is_judged]
        self.failures = [case for case in self.cases if case.status == "failed"]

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
    regression_checks: Collection[str] = (),
) -> Decision:
    """A case has regressed if the candidate fails it more often than the baseline does.

    `upgrades` maps folders to runs. `changed` names the components whose release or values differ between the sides.
    `is_race_of_baseline` says whether a failure is a race that the baseline's release is known to have too. Three tries
    are too few to compare the rates of such a race, so it is a regression only if the candidate failed every try and
    the baseline none.
    """
    races, evidence, old_cases, new_cases = [], list[Item](), {}, {}
    for name in [change.case.name for change in differences(compare(old, new))]:
        before = _Tries(name, [old, *(run for run, _ in reruns)])
        after = _Tries(name, [new, *(run for _, run in reruns)])
        if not before.cases or not after.cases:
            continue
        rates = f"failed {after} tries, and {before} on the baseline"
        is_steady = {before.rate, after.rate} <= {0, 1}
        if after.rate > before.rate and (is_steady or not all(map(is_race_of_baseline, after.failures))):
            failure = after.failures[0]
            failure = failure if is_steady else replace(failure, message=f"{rates}: {failure.message}")
            old_cases[name], new_cases[name] = before.best, failure
        elif not is_steady:
            races.append(f"{name} is flaky, and no worse than before: it {rates}")
            old_cases[name], new_cases[name] = before.failures[0] if after.rate == 1 else before.best, after.best
            if len(after.cases) <= len(reruns):
                reason = f"has only {len(after.cases)} results in {len(reruns) + 1} tries"
                evidence.append(Item(name, "not shown", reason))
    comparison = compare(_with_cases(old, old_cases), _with_cases(new, new_cases))
    evidence += [*comparison.evidence(), *_set_up_items(old, new, waivers)]
    # The baseline's harness errors count, but not the cases that its files or release blocked: those may run now.
    blocked = {case.name for case in old.cases if case.required} | {named.subject for named in old.plan.named}
    evidence += [item for item in not_shown_in(old, "baseline run") if item.subject not in blocked]
    evidence += _coverage_items(new, changed, regression_checks)
    # A rerun that passed must not hide that the first try broke.
    evidence += [item for item in not_shown_in(new, "candidate run") if item.subject in new_cases]
    evidence += [item for upgrade in upgrades.values() for item in _upgrade_items(upgrade)]
    runs = {"candidate": new} | {f"candidate-rerun-{at}": run for at, (_, run) in enumerate(reruns, 1)} | dict(upgrades)
    details = {}
    for folder, run in reversed(runs.items()):
        for case in [case for case in run.cases if case.status == "failed"]:
            files = list(case.evidence.values())
            place = PurePosixPath(folder, files[0]).parent if files else f"{folder}/index.html"
            cause = f"Cause: {case.known_defect.cause} " if case.known_defect else ""
            details[case.name] = f"{cause}Evidence: {place}"
    return Decision(comparison, tuple(races), tuple(evidence), details)


def _with_cases(run: Run, cases: dict[str, Case]) -> Run:
    return replace(run, cases=tuple(cases.get(case.name, case) for case in run.cases))


def not_shown_in(run: Run, where: str) -> list[Item]:
    items = verdict_of(run).not_shown
    return [replace(item, reason=f"was not shown in the {where}: {first_line(item.reason)}") for item in items]


def is_waived(subject: str, waivers: Sequence[Waiver]) -> bool:
    return any(fnmatchcase(subject, waiver.case) and not waiver.has_expired for waiver in waivers)


def _set_up_items(old: Run, new: Run, waivers: Sequence[Waiver]) -> Iterator[Item]:
    for feature in lost_features(old, new):
        if not is_waived(feature, waivers):
            yield Item(feature, "failed", "is on in the baseline, and off in the candidate")
    for change in untested_changes(old, new):
        if not is_waived(change.partition(": ")[0], waivers):
            yield Item(change, "not shown", "was not tested, because a local cluster needs a different value")


def _upgrade_items(upgrade: Run) -> Iterator[Item]:
    for case in upgrade.cases:
        if case.status != "passed" and not case.is_waived:
            reason = f"is {case.status} in the upgrade run: {cause_of(case)}"
            yield Item(case.name, "failed" if case.status == "failed" else "not shown", reason)
    listed = {subject for case in upgrade.cases for subject in (case.name, case.component)}
    yield from (item for item in not_shown_in(upgrade, "upgrade run") if item.subject not in listed)


def _coverage_items(new: Run, changed: Collection[str], regression_checks: Collection[str]) -> Iterator[Item]:
    relevant = [case for case in new.cases if case.counts or case.id in regression_checks]
    if not any(case.status == "passed" for case in new.cases):
        yield Item("the candidate", "not shown", "passed no case")
    elif not any(case.status == "passed" for case in relevant):
        yield Item("the candidate", "not shown", "passed only cases that count towards no verdict")
    else:
        for name in changed:
            if not any(case.component == name and case.is_judged for case in relevant):
                yield Item(name, "not shown", "differs between the sides, and none of its cases passed or failed")
