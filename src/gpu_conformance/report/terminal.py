"""The closing summary of a run, made to fit one screen. The page has the rest."""

from gpu_conformance.model.results import Case, Run
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.report import summary as parts
from gpu_conformance.report.console import Cell, Screen
from gpu_conformance.report.fitting import SCREEN_LINES, fitted, print_sections
from gpu_conformance.report.measurements import plots, size
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import standings
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of

_STYLES = {"good": "green", "bad": "bold red", "known": "yellow", "quiet": ""}
_PROFILES_AT_MOST, _COMPONENTS_AT_MOST = 8, 6


def summary(run: Run, width: int, colour: bool) -> str:
    """The text has no final line break."""
    run, screen, table = scrubbed(run), Screen(width, colour), Screen(width, colour)
    verdict = verdict_of(run)
    colour_of_verdict = "bold green" if verdict.has_passed else "bold red"
    if signed := sign_off_of(run):
        screen.line(signed.headline(has_passed=verdict.has_passed), colour_of_verdict)
        screen.line(signed.identity)
    screen.line(parts.headline(run, verdict), colour_of_verdict)
    if run.plan.left_out:
        screen.line(parts.gate_line(run))
    _print_table(table, run)
    sections = parts.sections(run, verdict)
    # A note sums up the explorer's figures.
    if measured := [_figures(case) for case in run.cases if case.measurements and case.profile != EXPLORE]:
        sections.insert(sum(each.is_urgent for each in sections), parts.Section("Measured", measured, "quiet"))
    kept, rest = fitted(sections, screen, SCREEN_LINES - screen.height - table.height)
    print_sections(screen, [each for each in kept if each.is_urgent])
    _print_table(screen, run)
    print_sections(screen, [each for each in kept if not each.is_urgent])
    if rest:
        screen.line(f"\n{rest}")
    return screen.text()


def _print_table(screen: Screen, run: Run) -> None:
    """Profiles against components or, where those would fill the screen, a row for each component."""
    table, where = parts.table(run), f"{run.target}\n{run.gpus} GPUs"
    if not table.components or not table.rows:
        return
    screen.line()
    versions = {name: info.version for name, info in run.components.items()}
    if len(table.rows) <= _PROFILES_AT_MOST and len(table.components) <= _COMPONENTS_AT_MOST:
        headings = [f"{name}\n{versions.get(name, '')}" for name in table.components]
        cells: list[list[Cell]] = [
            [profile, *((cell.text, _STYLES[cell.tone]) for cell in row)] for profile, row in table.rows.items()
        ]
        screen.table([where, *headings], cells)
        if table.legend:
            screen.line(f"({'; '.join(table.legend)})")
        return
    rows: list[list[Cell]] = []
    for each in [each for each in standings(run) if each.name in table.components]:
        new = each.count("failed") - each.known
        counts = [str(count) for count in (each.count("passed"), each.known, each.count("skipped"))]
        failed = (str(new), _STYLES["bad"] if new else "")
        rows.append([f"{each.name} {each.info.version}", each.verdict, counts[0], failed, *counts[1:]])
    screen.table([where.replace("\n", ", "), "verdict", "passed", "failed", "known defects", "skipped"], rows)


def _figures(case: Case) -> str:
    lines = [f"{each.measure.title}: {each.measure.show(each.readings[0].new)}" for each in plots([(None, case)])]
    return "\n".join([f"{case.name} {size(case)}".strip(), *lines])
