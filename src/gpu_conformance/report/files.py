"""Writes a run's reports."""

from pathlib import Path

from gpu_conformance.model.results import Run
from gpu_conformance.report import ctrf, junit, page, step_summary
from gpu_conformance.report.folder import replace_file
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import CSV_FILE, SignOff


def write(run: Run, folder: Path) -> None:
    """A reader sees each file whole, old or new. Evidence files must be in the folder already."""
    run = scrubbed(run)
    replace_file(folder / "report.json", ctrf.render(run))
    replace_file(folder / "junit.xml", junit.render(run))
    replace_file(folder / "summary.md", step_summary.render(run))
    if run.cluster:
        replace_file(folder / CSV_FILE, SignOff(run).as_csv())
    replace_file(folder / "index.html", page.for_run(run, folder))
