"""Explores the candidate, and asks of each finding whether the baseline has it too."""

from collections.abc import Collection
from pathlib import Path

from gpu_conformance.explore import outputs
from gpu_conformance.model.results import Run
from gpu_conformance.qualify.runs import Side
from gpu_conformance.report.overview import first_line, plural

FOLDER = "explore"
BASELINE_TRIES = 3


def explore(
    baseline: Side, candidate: Side, folder: Path, minutes: float, in_both: Collection[str]
) -> tuple[list[str], list[str]]:
    """The reasons for "no go", and notes. Like a race, a finding that does not always show decides nothing."""
    run = candidate.run(folder / FOLDER, ["-m", "explore", f"--explore-minutes={minutes}"])
    against, notes = _troubles(run), [_extent(run)]
    for file, found in outputs.earlier(folder / FOLDER):
        if not any(file.name in case.rerun and not case.excused for case in run.cases):
            continue  # an earlier qualification's, or a known defect
        said = f"{FOLDER}/{outputs.FOLDER}/{file.name}: {first_line(found.violation.message)}"
        tries = (
            baseline.run(folder / FOLDER / "baseline", found.replay_arguments(file)) for _ in range(BASELINE_TRIES)
        )
        if not found.replays or found.shown < found.replays:
            notes.append(f"{said}. {found.steadiness}")
        elif found.component in in_both and any(case.status == "failed" for each in tries for case in each.cases):
            notes.append(f"the baseline has it too: {said}")
        else:
            against.append(f"only the candidate has {said}")
    return against, notes


def _extent(run: Run) -> str:
    operations = sum(case.measurements.get("operations", 0) for case in run.cases)
    return f"explored {plural(len(run.cases), 'episode')} with {operations:g} operations"


def _troubles(run: Run) -> list[str]:
    others = [f"{case.name} is other: {first_line(case.message)}" for case in run.cases if case.status == "other"]
    return [*others, *(f"the exploration had a problem: {first_line(each)}" for each in run.problems)]
