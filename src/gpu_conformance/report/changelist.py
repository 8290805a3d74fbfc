"""Renders a comparison as a terminal table, as Markdown and as JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.model.results import Run
from gpu_conformance.report import markdown
from gpu_conformance.report.comparison import KINDS, Change, Comparison, Kind
from gpu_conformance.report.overview import first_line, plural
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.summary import NOT_SHOWN, Section, not_shown_lines
from gpu_conformance.report.terminal import SCREEN_LINES, Screen, fitted

TITLES: dict[Kind, str] = {kind: kind.replace("_", " ").capitalize() for kind in KINDS}
_MAX_LINES = 25
_STYLES = {"regressed": "bold red", "fixed": "bold green", "no_longer_run": "bold yellow"}
_COMPONENT_HEADINGS = ("Component", "Old version", "Old verdict", "New version", "New verdict")
_CASE_HEADINGS = ("Case", "Level", "Status", "Seen")
_MEASUREMENT_HEADINGS = ("Case", "Measure", "Old", "New", "Change")
# GitHub refuses a comment of more than 65,536 characters. Five lists of this size fit, with the measurements.
_LIST_SIZE, _MEASUREMENTS_SIZE = 11_000, 4_000
Row = Sequence[str]


@dataclass(frozen=True)
class DecisionSummary:
    """The decision of `qualify` and its reasons, which are shown before the comparison."""

    headline: str
    sections: list[Section]
    baseline: str = ""
    """Says which earlier run is the baseline, or why none was reused. It is never left out for lack of room."""


def headline(comparison: Comparison) -> str:
    blockers = Counter(change.kind for change in comparison.blockers)
    regressed, waived = blockers["regressed"], len(comparison.of("regressed")) - blockers["regressed"]
    first = plural(regressed, "regression") if regressed else "No regressions"
    if waived:
        first += f" apart from {waived} waived"
    more = []
    if blockers["no_longer_run"]:
        more.append(f"{plural(blockers['no_longer_run'], 'MUST case')} no longer run")
    if blockers["new"]:
        more.append(f"{plural(blockers['new'], 'new MUST case')} failed")
    if missing_results(comparison):
        more.append("the evidence is incomplete")
    return f"{first}, {'and' if regressed else 'but'} {' and '.join(more)}" if more else first


def missing_results(comparison: Comparison) -> list[str]:
    """Returns the missing results that keep the comparison from passing, except those listed as a changed case."""
    listed = {change.evidence for change in comparison.blockers}
    return scrubbed(not_shown_lines(item for item in comparison.verdict.not_shown if item not in listed))


def as_table(comparison: Comparison, width: int, colour: bool) -> str:
    """Leaves out the warnings, which belong on standard error."""
    screen = Screen(width, colour)
    screen.table(_COMPONENT_HEADINGS, _component_rows(comparison))
    screen.sections(_set_up(comparison))
    for kind in KINDS:
        if changes := comparison.of(kind):
            screen.line()
            screen.line(f"{TITLES[kind]} ({len(changes)})", _STYLES.get(kind, "bold"))
            screen.table(_CASE_HEADINGS, map(_case_row, changes), prose=True)
    if measured := _measurement_rows(comparison):
        screen.line()
        screen.line("Measurements", "bold")
        screen.table(_MEASUREMENT_HEADINGS, measured)
    screen.sections([Section(NOT_SHOWN, missing_results(comparison)[:_MAX_LINES], "bad")])
    screen.line()
    screen.line(_tally(comparison))
    screen.line(f"{headline(comparison)}.", "bold green" if comparison.verdict.has_passed else "bold red")
    return screen.text()


def as_decision(comparison: Comparison, decision: DecisionSummary, width: int) -> str:
    """Fits one screen. The lists of cases are only on the page."""
    screen = Screen(width, colour=False)
    screen.line(f"Decision: {decision.headline}")
    if decision.baseline:
        screen.line(decision.baseline)
    table = Screen(width, colour=False)
    table.table(_COMPONENT_HEADINGS, _component_rows(comparison))
    table.line(_tally(comparison))
    room = SCREEN_LINES - screen.height - table.height - 1
    kept, rest = fitted([*decision.sections, *_set_up(comparison)], screen, room)
    screen.sections(kept)
    return "\n\n".join(filter(None, [screen.text(), table.text(), rest]))


def as_markdown(comparison: Comparison, decision: DecisionSummary | None = None) -> str:
    blocks = [f"## GPU conformance: {decision.headline if decision else headline(comparison)}"]
    if decision and decision.baseline:
        blocks.append(markdown.code(decision.baseline))
    blocks += markdown.sections(decision.sections) if decision else markdown.items(missing_results(comparison))
    blocks.append(_tally(comparison))
    blocks += [f"> **Warning:** {markdown.code(warning)}" for warning in scrubbed(comparison.warnings)]
    blocks.append(_markdown_table(_COMPONENT_HEADINGS, _component_rows(comparison)))
    blocks += markdown.sections(_set_up(comparison))
    for kind in KINDS:
        if changes := comparison.of(kind):
            rows = [_case_row(change) for change in changes]
            blocks += [f"### {TITLES[kind]} ({len(changes)})", _markdown_table(_CASE_HEADINGS, rows)]
    if measured := _measurement_rows(comparison):
        table = _markdown_table(_MEASUREMENT_HEADINGS, measured, _MEASUREMENTS_SIZE, "--html")
        blocks += ["### Measurements", table]
    return "\n\n".join(blocks) + "\n"


def as_json(comparison: Comparison) -> str:
    return json.dumps(scrubbed({kind: [_entry(change) for change in comparison.of(kind)] for kind in KINDS}), indent=2)


def _entry(change: Change) -> dict[str, object]:
    explained_by = change.explained_by
    return {
        "name": change.case.name,
        "id": change.case.id,
        "component": change.case.component,
        "level": change.level,
        "old": change.old and change.old.status,
        "new": change.new and change.new.status,
        "message": explained_by.message if explained_by else "",
        "known_defect": explained_by.known_defect.id if explained_by and explained_by.known_defect else None,
        **({"waiver": change.new.waiver.reason} if change.new and change.new.waiver and change.new.is_waived else {}),
    }


def _set_up(comparison: Comparison) -> list[Section]:
    lines = [first_line(line, 150) for line in scrubbed(comparison.set_up[:_MAX_LINES])]
    if more := len(comparison.set_up) - len(lines):
        lines.append(f"and {more} more, on the page")
    return [Section("What differs", lines, "quiet")] if lines else []


def _tally(comparison: Comparison) -> str:
    counts = [f"{len(comparison.of(kind))} {TITLES[kind].lower()}" for kind in KINDS]
    return f"{', '.join(counts)}, {len(comparison.of(None))} unchanged"


def _component_rows(comparison: Comparison) -> list[tuple[str, ...]]:
    def side(run: Run, name: str) -> tuple[str, str]:
        return (run.components[name].version or "-", run.verdict(name)) if name in run.components else ("-", "absent")

    old, new = comparison.old, comparison.new
    return [scrubbed((name, *side(old, name), *side(new, name))) for name in old.components | new.components]


def _case_row(change: Change) -> tuple[str, ...]:
    change = scrubbed(change)
    return change.case.name, change.level, change.move, change.note


def _measurement_rows(comparison: Comparison) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [
        (reading.case.name, plot.measure.title, *map(plot.measure.show, (reading.old, reading.new)), reading.change)
        for plot in comparison.plots
        for reading in plot.readings
    ]
    return sorted(map(scrubbed, rows), key=lambda row: row[0])


def _markdown_table(headings: Row, rows: Sequence[Row], characters: int = _LIST_SIZE, option: str = "--json") -> str:
    lines = [markdown.row(headings), markdown.row("---" for _ in headings)]
    size = 0
    for shown, row in enumerate(rows):
        line = markdown.row(map(markdown.code, row))
        size += len(line)
        if size > characters:
            lines += ["", f"And {len(rows) - shown} more; `{option}` lists them all."]
            break
        lines.append(line)
    return "\n".join(lines)
