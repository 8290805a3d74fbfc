"""Runs the suite for one side of a qualification, in a process of its own."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance import signals
from gpu_conformance.errors import HarnessError
from gpu_conformance.model.results import Run
from gpu_conformance.progress import say
from gpu_conformance.report import ctrf, step_summary
from gpu_conformance.report.overview import first_line


@dataclass(frozen=True)
class Side:
    target: str
    stack: str
    settings: Path | None

    def run(self, folder: Path, arguments: Sequence[str]) -> Run:
        """Its exit code says nothing here, because both sides may have failures. Its report does."""
        say(f"running {self.stack}, for {folder}")
        start = time.time()
        options = [f"--target={self.target}", f"--stack={self.stack}", f"--report-dir={folder}", "--profile=all"]
        options += [f"--settings={self.settings}"] if self.settings else []
        command = [sys.executable, "-Pm", "gpu_conformance", "run", "-q", "--no-summary", *options, *arguments]
        env = os.environ | {step_summary.VARIABLE: "", signals.PARENT: str(os.getpid())}
        with subprocess.Popen(command, stdout=sys.stderr, env=env) as process:
            try:
                process.wait()
            except KeyboardInterrupt:
                process.terminate()
                process.wait()
                raise
        run = ctrf.read(folder / "report.json") if (folder / "report.json").exists() else None
        if not run or run.start < start:
            raise HarnessError(f"the run of {self.stack} wrote no report; pytest's exit code was {process.returncode}")
        if not run.cases:
            raise HarnessError(f"no case of {self.stack} ran: {'; '.join(map(first_line, run.problems))}")
        return run
