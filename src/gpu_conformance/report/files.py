"""Writes a run's report folder."""

import uuid
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.report import ctrf, junit, page
from gpu_conformance.report.model import Run
from gpu_conformance.report.scrub import scrubbed


def write(run: Run, folder: Path) -> None:
    """A reader sees each file whole, old or new. Evidence files must be in the folder already."""
    run = scrubbed(run)
    _replace(folder / "report.json", ctrf.render(run))
    _replace(folder / "junit.xml", junit.render(run))
    _replace(folder / "index.html", page.for_run(run, folder))


def _replace(path: Path, text: str) -> None:
    # Not tempfile: its files are private to their owner, and a report is for others to read.
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None
