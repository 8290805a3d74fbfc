"""What the terminal, the page and the Markdown all say of a run: the headline, the profiles, and short lists."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpu_conformance.model.results import NOT_SELECTED, Case, ProfileVerdict, Run
from gpu_conformance.profiles import PROFILES, SITE
from gpu_conformance.report.overview import by_reason, first_line, plural, standings
from gpu_conformance.report.signoff import SignOff

Tone = Literal["good", "bad", "known", "quiet"]
OF_THE_SITE, NOT_ENABLED = "Failures of your site", "Not enabled"
BAD_NODES, NOT_TESTED = "Bad nodes", "Not tested on the nodes"


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone
    verdict: ProfileVerdict | None = None


@dataclass(frozen=True)
class Table:
    """Profiles against components. It has only those of either in which something was tested."""

    components: list[str]
    rows: dict[str, list[Cell]]

    @property
    def legend(self) -> list[str]:
        texts = {cell.text for row in self.rows.values() for cell in row}
        meanings = {"partial": "not every MUST case ran", "pass*": "a SHOULD case failed", "-": "no such checks"}
        return [f"{text}: {meaning}" for text, meaning in meanings.items() if text in texts]


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str]
    tone: Tone


def headline(run: Run) -> str:
    """Whether the run passed, and why. It agrees with the exit code."""
    if not run.has_passed:
        kinds = Counter(_kind(case) for case in run.cases if case.fails_run)
        reasons = [plural(kinds[kind], kind) for kind in ("new failure", "known defect", "broken case") if kinds[kind]]
        return f"FAILED: {', '.join(reasons) or first_line(run.problems[0], 200)}"
    kinds = Counter(map(_kind, run.cases))
    counts = [f"{kinds['passed']} passed", plural(kinds["known defect"], "known defect")]
    counts += [f"{kinds[kind]} {kind}" for kind in ("waived", "expected to fail", "skipped")]
    return f"PASSED: no new failure ({', '.join(each for each in counts if not each.startswith('0 '))})"


def _kind(case: Case) -> str:
    if case.status != "failed":
        return "broken case" if case.status == "other" else case.status
    if case.waiver:
        return "waived"
    return "known defect" if case.known_defect else "expected to fail" if case.excused else "new failure"


def table(run: Run) -> Table:
    verdicts = {each.name: run.profiles(each.name) for each in standings(run) if each.cases and not each.info.absent}
    selected = {case.profile for case in run.cases}
    rows = {
        profile: [_cell(run, name, profile, own.get(profile)) for name, own in verdicts.items()]
        for profile in PROFILES
        if profile in selected and any(profile in own for own in verdicts.values())
    }
    return Table(list(verdicts), rows)


def _cell(run: Run, component: str, profile: str, verdict: ProfileVerdict | None) -> Cell:
    cases = [case for case in run.cases if (case.component, case.profile) == (component, profile) and case.counts]
    failed = [case for case in cases if case.status == "failed"]
    kinds = set(map(_kind, failed))
    if verdict is None:
        return Cell("-", "quiet")
    if kinds - {"known defect", "waived"}:
        return Cell(f"{len(failed)} failed", "bad", verdict)
    if verdict == "not-conformant":
        text = f"{len(failed)} waived" if kinds == {"waived"} else plural(len(failed), "defect")
        return Cell(text, "known", verdict)
    if verdict == "conformant":
        return Cell("pass*" if failed else "pass", "good", verdict)
    return Cell(verdict.replace("-", " "), "quiet", verdict)


def sections(run: Run) -> list[Section]:
    """What fails the run comes first. An item is one line."""
    bad_nodes, not_tested = [], []
    if run.cluster:
        signed = SignOff(run)
        bad_nodes, not_tested = signed.bad_nodes, signed.not_tested
        run = replace(run, cases=tuple(case for case in run.cases if not signed.tells_of(case)))
    failed = [case for case in run.cases if case.status == "failed"]
    new = [case for case in failed if not (case.known_defect or case.excused)]
    off = {reason: cases for reason, cases in by_reason(run, "skipped").items() if cases[0].not_enabled}
    broken = [f"{_names(cases)}: {first_line(reason)}" for reason, cases in by_reason(run, "other").items()]
    waived = [f"{case.name}: {case.waiver.reason}" for case in failed if case.waiver]
    everything = [
        Section(BAD_NODES, bad_nodes, "bad"),
        Section("New failures", [_failure(case) for case in new if case.profile != SITE], "bad"),
        Section(OF_THE_SITE, [_failure(case) for case in new if case.profile == SITE], "bad"),
        Section("The harness or the cluster broke", broken, "bad"),
        Section("Problems that fail the run", list(map(first_line, run.problems)), "bad"),
        Section("Known defects", _known_defects(failed), "known"),
        Section("Waived", waived, "known"),
        Section(NOT_TESTED, not_tested, "known"),
        Section(NOT_ENABLED, [f"{_names(cases)}: {first_line(reason)}" for reason, cases in off.items()], "quiet"),
        Section("Left out", _left_out(run), "quiet"),
        Section("Notes", notes(run), "quiet"),
    ]
    return [each for each in everything if each.items]


def _failure(case: Case) -> str:
    return f"{case.name}: {first_line(case.message)}"


def notes(run: Run) -> list[str]:
    found = [*(f"{name}: {note}" for name, info in run.components.items() for note in info.notes), *run.notes]
    if run.target == "kind" and (count := sum(case.nodes == "stand-in" for case in run.cases)):
        found.append(f"{count} of {len(run.cases)} cases had stand-in nodes; --real-nodes gives all a real kubelet")
    return found


def _known_defects(failed: Sequence[Case]) -> list[str]:
    causes = defaultdict(list)
    for case in failed:
        if case.known_defect and not case.waiver:
            causes[case.known_defect.cause].append(case)
    return [f"{_names(cases)}: {cause}" for cause, cases in causes.items()]


def _left_out(run: Run) -> list[str]:
    absent = {name: info.absent for name, info in run.components.items() if info.absent}
    lines = [
        reason if reason.startswith(name) else f"{name}: {reason}"
        for name, reason in absent.items()
        if reason != NOT_SELECTED
    ]
    for reason, cases in by_reason(run, "skipped").items():
        if not cases[0].not_enabled and not any(reason.startswith(f"{name} is not in") for name in absent):
            lines.append(f"{_names(cases)}: {first_line(reason)}")
    return lines


def _names(cases: Sequence[Case]) -> str:
    return cases[0].name + (f" and {len(cases) - 1} more" if len(cases) > 1 else "")
