"""The closing summary of a run, made to fit one screen. The page has the rest."""

from gpu_conformance.model.results import Case, Run
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.report import summary as parts
from gpu_conformance.report.console import Cell, Screen
from gpu_conformance.report.measurements import plots, size
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of

_STYLES = {"good": "green", "bad": "bold red", "known": "yellow", "quiet": ""}
_ITEMS_AT_MOST = {"good": 0, "bad": 8, "known": 40, "quiet": 8}
_WRAPPED = (
    parts.OF_THE_SITE,
    parts.NOT_ENABLED,
    parts.BAD_NODES,
    parts.NOT_TESTED,
    parts.NOT_SHOWN,
    "Notes",
)


def summary(run: Run, width: int, colour: bool) -> str:
    """The text has no final line break."""
    run, screen = scrubbed(run), Screen(width, colour)
    verdict = verdict_of(run)
    colour_of_verdict = "bold green" if verdict.has_passed else "bold red"
    if signed := sign_off_of(run):
        screen.line(signed.headline(has_passed=verdict.has_passed), colour_of_verdict)
        screen.line(signed.identity)
    screen.line(parts.headline(run, verdict), colour_of_verdict)
    if run.plan.left_out:
        screen.line(parts.gate_line(run))
    table, controllers = _without_controllers(run, parts.table(run))
    if table.components and table.rows:
        infos = [run.components.get(name) for name in table.components]
        rows: list[list[Cell]] = [
            [profile, *((cell.text, _STYLES[cell.tone]) for cell in row)] for profile, row in table.rows.items()
        ]
        versions = [
            f"{name}\n{info.version if info else ''}" for name, info in zip(table.components, infos, strict=True)
        ]
        screen.line()
        screen.table([f"{run.target}\n{run.gpus} GPUs", *versions], rows)
        if table.legend:
            screen.line(f"({'; '.join(table.legend)})")
    screen.section("Job controllers", controllers)
    for section in parts.sections(run, verdict):
        most = _ITEMS_AT_MOST[section.tone]
        rest = [f"and {len(section.items) - most} more, on the page"] if len(section.items) > most else []
        style = f"bold {_STYLES[section.tone]}".strip()
        screen.section(section.title, section.items[:most] + rest, style, clip=section.title not in _WRAPPED)
    measured = [case for case in run.cases if case.measurements and case.profile != EXPLORE]  # a note sums those up
    screen.section("Measured", list(map(_figures, measured)))
    return screen.text()


def _without_controllers(run: Run, table: parts.Table) -> tuple[parts.Table, list[str]]:
    """Each has one profile, so it gets a line. As columns, they would not fit a terminal."""
    others = {case.component for case in run.cases if not case.id.startswith("CONTROLLER-")}
    own = {at: name for at, name in enumerate(table.components) if name not in others and name in run.components}
    lines = [f"{name} {run.components[name].version}: {table.rows['jobs'][at].text}" for at, name in own.items()]
    rows = {profile: [cell for at, cell in enumerate(row) if at not in own] for profile, row in table.rows.items()}
    return parts.Table([name for name in table.components if name not in own.values()], rows), lines


def _figures(case: Case) -> str:
    lines = [f"{each.measure.title}: {each.measure.show(each.readings[0].new)}" for each in plots([(None, case)])]
    return "\n".join([f"{case.name} {size(case)}".strip(), *lines])
