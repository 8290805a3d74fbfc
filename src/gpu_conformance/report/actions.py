"""What a reader of the report should do, with the most urgent first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpu_conformance.model.results import SEVERITIES, Case, KnownDefect, Run
from gpu_conformance.model.verdict import Verdict
from gpu_conformance.report.outcome import subjects_by_reason
from gpu_conformance.report.overview import cause_of, first_line, first_of, plural
from gpu_conformance.report.signoff import sign_off_of
from gpu_conformance.versions import number

NEW_FAILURE, NOT_SHOWN, UNRATED = "new-failure", "not-shown", "unrated"


@dataclass(frozen=True)
class Action:
    severity: str
    """`NEW_FAILURE`, `NOT_SHOWN`, a key of `SEVERITIES`, or `UNRATED` for a known defect that has none."""
    text: str
    cases: tuple[str, ...]
    is_upgrade: bool = False

    @property
    def label(self) -> str:
        return SEVERITIES.get(self.severity, self.severity.replace("-", " "))


def known_defects_of(cases: Iterable[Case]) -> dict[KnownDefect, list[Case]]:
    """Returns each defect, worst first, with the cases that it failed. Waived cases need no action."""
    found = defaultdict(list)
    for case in cases:
        if case.status == "failed" and case.known_defect and not case.waiver:
            found[case.known_defect].append(case)
    return dict(sorted(found.items(), key=lambda item: (_rank(item[0].severity), item[0].id)))


def for_known_defects(run: Run) -> list[Action]:
    """Returns one upgrade per component whose later release has fixes, and a workaround for each other defect."""
    defects, fixable, actions = known_defects_of(run.cases), defaultdict(list), []
    for defect, cases in defects.items():
        component = defect.component or cases[0].component
        if defect.fixed_in:
            fixable[component].append(defect)
            continue
        advice = f"{component}, with {defect.affects}: {defect.workaround}" if defect.workaround else defect.cause
        actions.append(Action(defect.severity or UNRATED, f"{advice} ({defect.id})", _names(cases)))
    for component, fixed in fixable.items():
        release = max((defect.fixed_in for defect in fixed), key=number)
        text = f"Upgrade {component} to {release}: fixes {plural(len(fixed), 'known defect')}."
        cases = [case for defect in fixed for case in defects[defect]]
        actions.append(Action(fixed[0].severity or UNRATED, text, _names(cases), is_upgrade=True))
    return sorted(actions, key=lambda action: (_rank(action.severity), not action.is_upgrade))


def actions_of(run: Run, verdict: Verdict) -> Iterator[Action]:
    if signed := sign_off_of(run):
        names = {case.id: case.name for case in signed.cases}
        for checks, result in [problem for row in signed.rows for problem in row.problems]:
            if result.status == "failed":
                cases = tuple(names[check] for check in checks.split(", ") if check in names)
                yield Action(NEW_FAILURE, f"{first_line(result.message)}. {result.next_step}".strip(), cases)
    for case in run.cases:
        if case.is_new_failure and not (signed and signed.covers(case)):
            yield Action(NEW_FAILURE, f"Look into {case.name}. {cause_of(case)}", (case.name,))
    planned = {*run.plan.cases, *(case.name for case in run.cases)}
    for reason, subjects in subjects_by_reason(verdict.not_shown).items():
        text = f"Repeat {first_of(subjects)} once this is fixed: {first_line(reason)}"
        yield Action(NOT_SHOWN, text, tuple(name for name in subjects if name in planned))
    yield from for_known_defects(run)


def _rank(severity: str) -> int:
    return [*SEVERITIES].index(severity) if severity in SEVERITIES else len(SEVERITIES)


def _names(cases: Iterable[Case]) -> tuple[str, ...]:
    return tuple(sorted(case.name for case in cases))
