"""Runs the suite for one side of a qualification, in a process of its own."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.errors import HarnessError
from gpu_conformance.progress import say
from gpu_conformance.report import ctrf
from gpu_conformance.report.model import Run
from gpu_conformance.report.overview import first_line


@dataclass(frozen=True)
class Side:
    target: str
    stack: str
    settings: Path | None

    def run(self, folder: Path, arguments: Sequence[str]) -> Run:
        """Its exit code says nothing here, because both sides may have failures. Its report does."""
        say(f"running {self.stack}, for {folder}")
        (folder / "report.json").unlink(missing_ok=True)
        options = [f"--target={self.target}", f"--stack={self.stack}", f"--report-dir={folder}"]
        options += [f"--settings={self.settings}"] if self.settings else []
        command = [sys.executable, "-Pm", "gpu_conformance", "run", "-q", "--no-summary", *options, *arguments]
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            try:
                process.wait()
            except KeyboardInterrupt:
                process.terminate()
                process.wait()
                raise
        if not (folder / "report.json").exists():
            raise HarnessError(f"the run of {self.stack} wrote no report; pytest's exit code was {process.returncode}")
        run = ctrf.read(folder / "report.json")
        if not run.cases:
            raise HarnessError(f"no case of {self.stack} ran: {'; '.join(map(first_line, run.problems))}")
        return run
