"""The closing summary of a run."""

from gpu_conformance.report.console import VERDICT_STYLES, Cell, Screen
from gpu_conformance.report.measurements import plots, size
from gpu_conformance.report.model import Case, Run
from gpu_conformance.report.overview import Standing, by_reason, first_line, plural, standings
from gpu_conformance.report.scrub import scrubbed

_HEADINGS = ("Component", "Version", "Source", "Verdict", "Pass", "Fail", "Skip", "Other")


def summary(run: Run, width: int, colour: bool) -> str:
    """The text has no final line break."""
    run = scrubbed(run)
    components = standings(run)
    screen = Screen(width, colour)
    screen.line(f"Target {run.target}, {run.gpus} GPUs, {plural(len(run.cases), 'case')}")
    screen.line()
    screen.table(_HEADINGS, map(_row, components))
    screen.section("Measured", [_figures(case) for case in run.cases if case.measurements])
    screen.section("Beside the verdicts", [f"{each.name}: {note}" for each in components if (note := _caveats(each))])
    screen.section("Not tested", [f"{each.name}: {each.why_not_tested}" for each in components if each.why_not_tested])
    screen.section("Did not run", _groups(by_reason(run, "skipped")) + _unreached(components))
    failed = [case for case in run.cases if case.status == "failed"]
    known = [_titled(case, f"{defect.id} {defect.cause}") for case in failed if (defect := case.known_defect)]
    screen.section("Known defects seen", known, "bold yellow")
    screen.section(
        "Failed", [_titled(case, first_line(case.message)) for case in failed if not case.known_defect], "bold red"
    )
    screen.section("The harness or the cluster broke", _groups(by_reason(run, "other"), brief=True), "bold red")
    screen.section("Problems that fail the run", run.problems, "bold red")
    return screen.text()


def _row(standing: Standing) -> list[Cell]:
    return [
        standing.name,
        standing.info.version or "-",
        standing.info.source or "-",
        (standing.verdict, VERDICT_STYLES[standing.verdict]),
        *(str(standing.count(status)) for status in ("passed", "failed", "skipped", "other")),
    ]


def _caveats(standing: Standing) -> str:
    notes = []
    if standing.outside:
        notes.append(f"{plural(standing.outside, 'case')} outside the verdict")
    if standing.info.simulated:
        notes.append(f"simulated: {', '.join(standing.info.simulated)}")
    return "; ".join(notes)


def _figures(case: Case) -> str:
    lines = [f"{each.measure.title}: {each.measure.show(each.readings[0].new)}" for each in plots([(None, case)])]
    return "\n".join([f"{case.name} {size(case)}".strip(), *lines])


def _titled(case: Case, text: str) -> str:
    return f"{case.name} ({case.level}): {text}"


def _groups(groups: dict[str, list[Case]], brief: bool = False) -> list[str]:
    return [
        f"{first_line(reason) if brief else reason}\n{', '.join(case.name for case in cases)}"
        for reason, cases in groups.items()
    ]


def _unreached(components: list[Standing]) -> list[str]:
    counts = [f"{each.name}: {each.unrun}" for each in components if each.unrun]
    return [f"MUST cases that were deselected or never reached\n{', '.join(counts)}"] if counts else []
