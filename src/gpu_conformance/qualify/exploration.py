"""Explores the candidate, and replays each finding on the baseline."""

from collections.abc import Collection
from pathlib import Path

from gpu_conformance.explore import outputs
from gpu_conformance.model.verdict import Item
from gpu_conformance.qualify.decision import not_shown_in
from gpu_conformance.qualify.runs import Side
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import first_line, plural

FOLDER = "explore"
BASELINE_TRIES = 3


def explore(
    baseline: Side, candidate: Side, folder: Path, minutes: float, in_both: Collection[str]
) -> tuple[list[Item], list[str]]:
    """Returns evidence and notes. Even a rare finding gives "no go", unless the baseline has it too."""
    run = candidate.run(folder / FOLDER, ["-m", "explore", f"--explore-minutes={minutes}"])
    operations = sum(case.measurements.get("operations", 0) for case in run.cases)
    notes = [f"explored {plural(len(run.cases), 'episode')} with {operations:g} operations"]
    evidence = not_shown_in(run, "exploration")
    failures = {item.subject: item for item in verdict_of(run).failures}
    for file, found in outputs.earlier(folder / FOLDER):
        episodes = [case.name for case in run.cases if file.name in case.rerun and case.name in failures]
        if not episodes:
            continue  # the finding is from an earlier qualification, or is a known defect
        failures = {name: item for name, item in failures.items() if name not in episodes}
        path, seen = f"{FOLDER}/{outputs.FOLDER}/{file.name}", first_line(found.violation.message)
        arguments = found.replay_arguments(file)
        tries = (baseline.run(folder / FOLDER / "baseline", arguments) for _ in range(BASELINE_TRIES))
        if found.component in in_both and any(case.status == "failed" for replay in tries for case in replay.cases):
            notes.append(f"the baseline has it too: {path}: {seen}")
        else:
            reason = f"fails only on the candidate: {seen.rstrip('.')}. {found.steadiness}"
            evidence.append(Item(path, "failed", reason))
    evidence += [Item(name, "failed", f"failed in the exploration: {item.reason}") for name, item in failures.items()]
    return evidence, notes
