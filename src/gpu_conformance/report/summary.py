"""The summary that the terminal, the page and the Markdown share: a headline, a table of profiles, and lists."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpu_conformance.model.results import NOT_INSTALLED, NOT_SELECTED, Case, ProfileVerdict, Run
from gpu_conformance.model.verdict import THE_RUN, Item, Verdict
from gpu_conformance.profiles import PROFILES, SITE
from gpu_conformance.report.actions import for_known_defects, known_defects_of
from gpu_conformance.report.outcome import subjects_by_reason
from gpu_conformance.report.overview import by_reason, cause_of, component_results, first_line, first_of, plural
from gpu_conformance.report.signoff import sign_off_of

Tone = Literal["good", "bad", "known", "quiet"]
NOT_SHOWN, WHAT_TO_DO = "Not shown", "What to do"
_LEGEND = {
    "partial": "not every MUST case ran",
    "pass*": "a known or waived failure does not affect the verdict",
    "-": "no such checks",
    "pass+": "passed, but counts towards no verdict",
}


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone
    verdict: ProfileVerdict | None = None
    cases: tuple[str, ...] = ()
    """The names of the cases that failed."""


@dataclass(frozen=True)
class Table:
    """A row for each profile and a column for each component in which something was tested."""

    components: list[str]
    rows: dict[str, list[Cell]]

    @property
    def legend(self) -> list[str]:
        texts = {cell.text for row in self.rows.values() for cell in row}
        return [f"{text}: {meaning}" for text, meaning in _LEGEND.items() if text in texts]


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str]
    tone: Tone
    preferred: tuple[int, ...] = ()
    """The indexes of the items to keep if there is no room for all."""

    @property
    def is_urgent(self) -> bool:
        """Whether the section is shown above the table."""
        return self.tone == "bad" or self.title == WHAT_TO_DO


def headline(run: Run, verdict: Verdict) -> str:
    scope = f" ({run.shard}, not the whole result)" if run.shard else ""
    return f"{verdict.result.upper()}{scope}: {_why(run, verdict)}"


def _why(run: Run, verdict: Verdict) -> str:
    kinds = Counter(_kind(case) for case in run.cases if verdict.has_passed or case.fails_run)
    if verdict.result == "failed":
        reasons = [plural(kinds[kind], kind) for kind in ("new failure", "known defect", "broken case") if kinds[kind]]
        return ", ".join(reasons) or first_line(verdict.failures[0].reason, 200)
    if verdict.result == "incomplete":
        lines = not_shown_lines(verdict.not_shown)
        return first_line(lines[0]) + (f"; and {len(lines) - 1} more" if lines[1:] else "")
    if run.is_empty_shard:
        return "all the cases are in other shards"
    text = f"no new failure ({counts_text(run.cases)})"
    left_out = [name for name, info in run.components.items() if info.absent not in ("", NOT_SELECTED)]
    if run.plan.left_out:
        left_out.append(f"{plural(len(run.plan.left_out), 'profile')} outside the gate")
    elif unselected := sum(count for counts in run.unrun_by_profile.values() for count in counts.values()):
        left_out.append(plural(unselected, "unselected MUST case"))
    return f"{text}; left out: {', '.join(left_out)}" if left_out else text


def not_shown_lines(items: Iterable[Item]) -> list[str]:
    subjects = subjects_by_reason(items)
    return [reason if names == [THE_RUN] else f"{first_of(names)}: {reason}" for reason, names in subjects.items()]


def gate_line(run: Run) -> str:
    return f"The gate leaves out {', '.join(run.plan.left_out)}. --profile all runs them." if run.plan.left_out else ""


def counts_text(cases: Iterable[Case]) -> str:
    kinds, nouns = Counter(map(_kind, cases)), ("known defect", "new failure", "broken case")
    shown = ("passed", "new failure", "broken case", "known defect", "waived", "expected to fail", "skipped")
    return ", ".join(
        plural(kinds[kind], kind) if kind in nouns else f"{kinds[kind]} {kind}" for kind in shown if kinds[kind]
    )


def _kind(case: Case) -> str:
    if case.status != "failed":
        return "broken case" if case.status == "other" else case.status
    if case.waiver:
        return "waived"
    return "known defect" if case.known_defect else "expected to fail" if case.excused else "new failure"


def table(run: Run) -> Table:
    tested = [result.name for result in component_results(run) if result.cases and not result.info.absent]
    verdicts = {name: run.profiles(name) for name in tested}
    selected = {case.profile for case in run.cases}
    rows = {
        profile: [_cell(run, name, profile, own.get(profile)) for name, own in verdicts.items()]
        for profile in PROFILES
        if profile in selected and any(profile in own for own in verdicts.values())
    }
    return Table(list(verdicts), rows)


def _cell(run: Run, component: str, profile: str, verdict: ProfileVerdict | None) -> Cell:
    if verdict is None:
        return Cell("-", "quiet")
    cases = [case for case in run.cases if (case.component, case.profile) == (component, profile) and case.is_judged]
    any_counts = any(case.counts for case in cases)
    # A failed regression check is shown, although it does not count. A job controller's defect is not the scheduler's.
    own = [case for case in cases if not case.known_defect or case.known_defect.component in ("", component)]
    failed = [case for case in (own if any_counts else cases) if case.status == "failed"]
    kinds, names = set(map(_kind, failed)), tuple(case.name for case in failed)
    if kinds - {"known defect", "waived"}:
        return Cell(f"{len(failed)} failed", "bad", verdict, names)
    if verdict == "not-conformant" or (failed and not any_counts):
        text = f"{len(failed)} waived" if kinds == {"waived"} else plural(len(failed), "defect")
        return Cell(text, "known", verdict, names)
    if verdict == "conformant":
        return Cell("pass*" if failed else "pass", "good", verdict, names)
    if cases and not any_counts:
        return Cell("pass+", "good", verdict)
    return Cell(verdict.replace("-", " "), "quiet", verdict)


def sections(run: Run, verdict: Verdict) -> list[Section]:
    """Returns the lists of the summary, starting with those that fail the run. Each item is one line."""
    bad_nodes, not_tested, listed = [], [], {case.name for case in run.cases if case.status == "other"}
    if signed := sign_off_of(run):
        bad_nodes, not_tested = signed.bad_nodes, signed.not_tested
        listed |= {row.node.name for row in signed.rows}
        run = replace(run, cases=tuple(case for case in run.cases if not signed.covers(case)))
    not_shown = not_shown_lines(item for item in verdict.not_shown if item.subject not in listed)
    run = replace(run, cases=tuple(case for case in run.cases if not (case.status == "skipped" and case.required)))
    failed = [case for case in run.cases if case.status == "failed"]
    new = [(case.profile, f"{case.name}: {cause_of(case)}") for case in failed if case.is_new_failure]
    off = {reason: cases for reason, cases in by_reason(run, "skipped").items() if cases[0].not_enabled}
    errors = [(cases[0], f"{_names(cases)}: {first_line(reason)}") for reason, cases in by_reason(run, "other").items()]
    mistakes = [
        f"{line} ({case.trace.partition(': ')[0].splitlines()[0]})" if case.trace else line
        for case, line in errors
        if case.is_mistake
    ]
    broken = [line for case, line in errors if not case.is_mistake]
    waived = [f"{case.name}: {case.waiver.reason}" for case in failed if case.waiver]
    defects = [f"{_names(cases)}: {defect.cause}" for defect, cases in known_defects_of(failed).items()]
    actions = for_known_defects(run)
    upgrades = tuple(index for index, action in enumerate(actions) if action.is_upgrade)
    everything = [
        Section("Bad nodes", bad_nodes, "bad"),
        Section("New failures", [line for profile, line in new if profile != SITE], "bad"),
        Section("Failures of your site", [line for profile, line in new if profile == SITE], "bad"),
        Section("Mistakes in your checks", mistakes, "bad"),
        Section("The harness or the cluster broke", broken, "bad"),
        Section(NOT_SHOWN, not_shown, "bad"),
        Section(WHAT_TO_DO, [f"[{action.label}] {action.text}" for action in actions], "known", upgrades),
        Section("Not tested on the nodes", not_tested, "known"),
        Section("Waived", waived, "known"),
        Section("Not enabled", [f"{_names(cases)}: {first_line(reason)}" for reason, cases in off.items()], "quiet"),
        Section("Left out", _left_out(run), "quiet"),
        Section("Notes", notes(run), "quiet"),
        Section("Known defects", defects, "quiet"),
    ]
    return [section for section in everything if section.items]


def notes(run: Run) -> list[str]:
    found = [*(f"{name}: {note}" for name, info in run.components.items() for note in info.notes), *run.notes]
    for name, info in run.components.items():
        changes = {
            f"{key} ran as {configuration.settings.get(key, 'unset')}, not {given}": None
            for configuration in info.configurations.values()
            for key, given in configuration.replaced.items()
        }
        if changes:
            found.append(f"{name}: some of your values were not tested: {'; '.join(changes)}")
    if run.target == "kind" and (count := sum(case.nodes == "stand-in" for case in run.cases)):
        found.append(f"{count} of {len(run.cases)} cases had stand-in nodes; --real-nodes gives all a real kubelet")
    return found


def _left_out(run: Run) -> list[str]:
    absent = {name: info.absent for name, info in run.components.items() if info.absent}
    not_installed = [name for name, reason in absent.items() if reason == f"{name} {NOT_INSTALLED}"]
    lines = [f"Not installed in the cluster: {', '.join(not_installed)}"] if not_installed else []
    lines += [
        first_line(reason if reason.startswith(name) else f"{name}: {reason}", 200)
        for name, reason in absent.items()
        if reason != NOT_SELECTED and name not in not_installed
    ]
    for reason, cases in by_reason(run, "skipped").items():
        if not cases[0].not_enabled and not any(reason.startswith(f"{name} is not in") for name in absent):
            lines.append(f"{_names(cases)}: {first_line(reason)}")
    return lines


def _names(cases: Sequence[Case]) -> str:
    return first_of([case.name for case in cases])
