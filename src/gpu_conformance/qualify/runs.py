"""Runs the suite for one side of a qualification, in a process of its own."""

import json
import os
import site
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpu_conformance import signals
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput, HarnessError
from gpu_conformance.layout import DATA, PACKAGE
from gpu_conformance.model.results import Run
from gpu_conformance.progress import say
from gpu_conformance.report import ctrf, markdown
from gpu_conformance.report.overview import first_line

_SELECTION_FILE = "GPU_CONFORMANCE_SELECTION_FILE"
_OPTIONS = ("--configuration", "--devices", "--real-nodes", "--require-all", "--explore-steps")
"""The options that can change a result without changing the names of the cases."""


@dataclass(frozen=True)
class Selection:
    """What pytest makes of the user's arguments."""

    cases: list[str]
    options: dict[str, str]
    """The options that affect results and are set."""
    own_files: list[str]
    """The user's own checks, and the modules of theirs that those load."""


def pytest_collection_finish(session: pytest.Session) -> None:
    """Saves the selection for `Side.selection`, which loads this module as a pytest plugin."""
    calls = [item.callspec for item in session.items if hasattr(item, "callspec")]
    cases = [call.id for call in calls if "conformance_case" in call.params]
    options = {flag: str(value) for flag in _OPTIONS if (value := session.config.getoption(flag))}
    saved = json.dumps([cases, options, _own_files(session)])
    Path(os.environ[_SELECTION_FILE]).write_text(saved, encoding="utf-8")


def _own_files(session: pytest.Session) -> list[str]:
    def outside(files: Iterable[str | Path], *places: str | Path) -> set[Path]:
        folders = [Path(place).resolve() for place in places]
        return {file for name in files if not any(map((file := Path(name).resolve()).is_relative_to, folders))}

    loaded = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    files = {item.path for item in session.items} | outside(filter(None, loaded), *libraries)
    return [str(file) for file in outside(files, PACKAGE, DATA / "suites", DATA / "conftest.py") if file.is_file()]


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

    def selection(self, arguments: Sequence[str]) -> Selection:
        """Collects the cases, without starting a cluster."""
        command = self._command([*arguments, "--collect-only", "-p", __name__])
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as file:
            env = os.environ | {_SELECTION_FILE: file.name}
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            saved = file.read()
        if not saved or done.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            raise BadInput(f"the cases could not be selected: {(done.stderr.strip() or done.stdout)[-500:]}")
        return Selection(*json.loads(saved))

    def request(self, selection: Selection) -> Request:
        """Includes the configurations, because they decide which images a release has."""
        configurations = selection.options.get("--configuration")
        return Request.read(self.target, self.stack, self.settings, configurations=configurations)

    def _command(self, arguments: Sequence[str]) -> list[str]:
        options = [f"--target={self.target}", f"--stack={self.stack}", "--profile=all", "--measure-queues"]
        options += [f"--settings={self.settings}"] if self.settings else []
        return [sys.executable, "-Pm", "gpu_conformance", "run", "--no-summary", *options, *arguments, "--verbosity=-1"]
