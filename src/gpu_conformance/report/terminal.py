"""The summary that a run prints at its end. It fits one screen, and the page has the rest."""

from gpu_conformance.model.results import Case, Run
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.report import summary as parts
from gpu_conformance.report.console import SCREEN_LINES, Cell, Screen, fitted
from gpu_conformance.report.measurements import plots, size
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import component_results
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of

_STYLES = {"good": "green", "bad": "bold red", "known": "yellow", "quiet": ""}
_MAX_PROFILES, _MAX_COMPONENTS = 8, 6


def summary(run: Run, width: int, colour: bool) -> str:
    """Returns the summary, without a final line break."""
    run = scrubbed(run)
    screen, table, below_table = (Screen(width, colour) for _ in range(3))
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
    # The explorer's measurements are left out, because a note sums them up.
    if measured := [_figures(case) for case in run.cases if case.measurements and case.profile != EXPLORE]:
        sections.insert(sum(section.is_urgent for section in sections), parts.Section("Measured", measured, "quiet"))
    kept, rest = fitted(sections, screen, SCREEN_LINES - screen.height - table.height)
    screen.sections(section for section in kept if section.is_urgent)
    below_table.sections(section for section in kept if not section.is_urgent)
    if rest:
        below_table.line(f"\n{rest}")
    return "\n".join(filter(None, (screen.text(), table.text(), below_table.text())))


def _print_table(screen: Screen, run: Run) -> None:
    """Prints the table of profiles or, if that would fill the screen, one row for each component."""
    table, where = parts.table(run), f"{run.target}\n{run.gpus} GPUs"
    if not table.components or not table.rows:
        return
    screen.line()
    versions = {name: info.version for name, info in run.components.items()}
    if len(table.rows) <= _MAX_PROFILES and len(table.components) <= _MAX_COMPONENTS:
        headings = [f"{name}\n{versions.get(name, '')}" for name in table.components]
        cells: list[list[Cell]] = [
            [profile, *((cell.text, _STYLES[cell.tone]) for cell in row)] for profile, row in table.rows.items()
        ]
        screen.table([where, *headings], cells)
        if table.legend:
            screen.line(f"({'; '.join(table.legend)})")
        return
    rows: list[list[Cell]] = []
    for result in component_results(run):
        if result.name in table.components:
            new = result.count("failed") - result.known
            passed, known, skipped = map(str, (result.count("passed"), result.known, result.count("skipped")))
            failed = (str(new), _STYLES["bad"] if new else "")
            rows.append([f"{result.name} {result.info.version}", result.verdict, passed, failed, known, skipped])
    screen.table([where.replace("\n", ", "), "verdict", "passed", "failed", "known defects", "skipped"], rows)


def _figures(case: Case) -> str:
    lines = [f"{plot.measure.title}: {plot.measure.show(plot.readings[0].new)}" for plot in plots([(None, case)])]
    return "\n".join([f"{case.name} {size(case)}".strip(), *lines])
