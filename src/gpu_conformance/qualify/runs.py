"""Runs the suite for one side of a qualification, in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpu_conformance import signals
from gpu_conformance.errors import BadInput, HarnessError
from gpu_conformance.model.results import Run
from gpu_conformance.progress import say
from gpu_conformance.report import ctrf, markdown
from gpu_conformance.report.overview import first_line

_CASE_LIST = "GPU_CONFORMANCE_CASE_LIST"


def pytest_collection_finish(session: pytest.Session) -> None:
    """Saves the selected cases' names for `Side.cases`, which loads this module as a pytest plugin."""
    names = [item.callspec.id for item in session.items if hasattr(item, "callspec")]
    Path(os.environ[_CASE_LIST]).write_text("\n".join(names), encoding="utf-8")


@dataclass(frozen=True)
class Side:
    target: str
    stack: str
    settings: Path | None

    def run(self, folder: Path, arguments: Sequence[str]) -> Run:
        """Returns the run's report. The exit code is ignored, because both sides may have failures."""
        say(f"running {self.stack}, for {folder}")
        start = time.time()
        command = self._command([f"--report-dir={folder}", *arguments])
        env = os.environ | {markdown.STEP_SUMMARY: "", signals.PARENT: str(os.getpid())}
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

    def cases(self, arguments: Sequence[str]) -> list[str]:
        """Returns the names of the cases that the arguments select, without starting a cluster."""
        command = self._command([*arguments, "--collect-only", "-p", __name__])
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as names:
            done = subprocess.run(command, env=os.environ | {_CASE_LIST: names.name}, capture_output=True, text=True)
            if done.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
                raise BadInput(f"the cases could not be selected: {(done.stderr.strip() or done.stdout)[-500:]}")
            return names.read().splitlines()

    def _command(self, arguments: Sequence[str]) -> list[str]:
        options = [f"--target={self.target}", f"--stack={self.stack}", "--profile=all"]
        options += [f"--settings={self.settings}"] if self.settings else []
        return [sys.executable, "-Pm", "gpu_conformance", "run", "--no-summary", *options, *arguments, "--verbosity=-1"]
