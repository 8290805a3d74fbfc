"""A report folder, which may also hold the user's files. Only what the suite wrote is ever replaced or removed."""

import contextlib
import fcntl
import itertools
import os
import re
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from gpu_conformance.errors import BadInput
from gpu_conformance.report.signoff import CSV_FILE

EVIDENCE, ALLURE = "evidence", "allure-results"
ALLURE_ENVIRONMENT = f"{ALLURE}/environment.properties"
ALLURE_VERDICT = f"{ALLURE}/gpu-conformance-result.json"
RUN_FILES = ("report.json", "junit.xml", "summary.md", "index.html", CSV_FILE, ALLURE_ENVIRONMENT, ALLURE_VERDICT)
PREVIOUS = "previous-report"
"""Holds the last result until the command that replaces it has a result of its own."""
_PREVIOUS_LIST = ".gpu-conformance-previous"
_QUALIFICATION_RUNS = re.compile(r"(baseline|candidate)(-rerun-\d+)?|upgrade(-kubernetes-.+)?|explore|explore/baseline")
QUALIFICATION_FILES = ("decision.json", "comparison.json", "comparison.md", "index.html")
_LIST = ".gpu-conformance-files"
"""Lists the evidence and Allure files. A name is added before its file is written, in case the run is killed."""
_SIGNATURES = {
    "report.json": rb'"generatedBy": "gpu-conformance"',
    "junit.xml": rb'<testsuites name="gpu-conformance"',
    "index.html": rb"<title>GPU conformance: ",
    "summary.md": rb"\A## GPU conformance: ",
    "comparison.md": rb"\A## GPU conformance: ",
    "comparison.json": rb'\A\{\s+"regressed": ',
    "decision.json": rb'\A\{\s+"decision": ',
    CSV_FILE: rb"\Anode,result,coverage,",
    ALLURE_ENVIRONMENT: rb"\Atarget=\w+\s+gpus=",
    ALLURE_VERDICT: rb'\A\{"name": "GPU conformance: ',
}
"""For each fixed file name, a pattern near the start of the file which shows that the suite wrote it."""


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def claimed(self, names: Collection[str] = RUN_FILES) -> Iterator[None]:
        """Locks the folder, and moves the last result to `PREVIOUS`.

        `names` are the files that this command will write. Raises BadInput if one exists and is not the suite's.
        """
        with contextlib.ExitStack() as held:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                held.callback(os.close, lock := os.open(self.path, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if foreign := [name for name in names if self._is_foreign(name)]:
                    raise self._refusal(f"it holds {foreign[0]}, which gpu-conformance did not write")
                self._set_aside(self._files_of_last_result())
            except BlockingIOError:
                raise self._refusal("another run is writing to it") from None
            except OSError as error:
                raise self._refusal(str(error.strerror)) from None
            yield

    def discard_previous(self) -> None:
        previous = ReportFolder(self.path / PREVIOUS)
        with contextlib.suppress(OSError):
            names = (previous.path / _PREVIOUS_LIST).read_text(encoding="utf-8", errors="replace").splitlines()
            previous._remove([*(name for name in names if _stays_inside(name)), _PREVIOUS_LIST])
            previous.path.rmdir()

    def add(self, name: str, data: bytes) -> None:
        """Writes an evidence or Allure file. Several processes may add files at once."""
        with writing(self.path / name):
            with (self.path / _LIST).open("a", encoding="utf-8") as listing:
                listing.write(f"{name}\n")
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(data)

    def place_for_evidence(self, case: str) -> str:
        """Creates a new folder for the evidence of a case, and returns its relative path."""
        stem = re.sub(r"[^\w.-]+", "_", case, flags=re.ASCII)[:100]
        for number in itertools.count(1):
            name = f"{EVIDENCE}/{stem}" + (f".{number}" if number > 1 else "")
            with writing(self.path / name), contextlib.suppress(FileExistsError):
                (self.path / name).mkdir(parents=True)
                break
        return name

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"--report-dir {self.path}: {cause}; name another folder")

    def _files_of_last_result(self) -> list[str]:
        names = [name for name in _SIGNATURES if (self.path / name).is_file() and not self._is_foreign(name)]
        if "decision.json" in names:
            folders = [folder.name for folder in self.path.glob("*/")] + ["explore/baseline"]
            for run in filter(_QUALIFICATION_RUNS.fullmatch, folders):
                names += [f"{run}/{name}" for name in ReportFolder(self.path / run)._files_of_last_result()]
        listing = self.path / _LIST
        listed = listing.read_text(encoding="utf-8", errors="replace").splitlines() if listing.exists() else []
        names += [name for name in listed if name.startswith((f"{EVIDENCE}/", f"{ALLURE}/")) and _stays_inside(name)]
        return [name for name in dict.fromkeys([*names, _LIST]) if (self.path / name).is_file()]

    def _set_aside(self, names: Collection[str]) -> None:
        """Moves the files to `PREVIOUS`. A report with no cases is deleted, so that it does not replace a real one."""
        if any(map(self._has_results, names)):
            self.discard_previous()
            previous = self.path / PREVIOUS
            if taken := [name for name in names if os.path.lexists(previous / name)]:
                raise self._refusal(f"it holds {PREVIOUS}/{taken[0]}, which gpu-conformance did not put there")
            previous.mkdir(exist_ok=True)
            (previous / _PREVIOUS_LIST).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
            for name in names:
                (previous / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).rename(previous / name)
        self._remove(names)

    def _has_results(self, name: str) -> bool:
        if name == "decision.json":
            return b'"decision": "no decision"' not in self._start_of(name)
        return name.endswith("report.json") and not re.search(rb'"tests": 0\b', self._start_of(name))

    def _start_of(self, name: str) -> bytes:
        with (self.path / name).open("rb") as file:
            return file.read(2048)

    def _is_foreign(self, name: str) -> bool:
        path = self.path / name
        if not path.is_file():
            return os.path.lexists(path)
        return not re.search(_SIGNATURES[name], self._start_of(name))

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted({parent for name in names for parent in PurePosixPath(name).parents[:-1]}, reverse=True):
            with contextlib.suppress(OSError):  # it stays if anything else is in it
                (self.path / folder).rmdir()


def _stays_inside(name: str) -> bool:
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None


def replace_file(path: Path, text: str) -> None:
    # Not tempfile: its files are private to their owner, and a report is for others to read.
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
