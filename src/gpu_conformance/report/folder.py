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
from gpu_conformance.report import ctrf
from gpu_conformance.report.signoff import CSV_FILE

EVIDENCE, ALLURE = "evidence", "allure-results"
ALLURE_ENVIRONMENT = f"{ALLURE}/environment.properties"
OF_A_RUN = ("report.json", "junit.xml", "summary.md", "index.html", CSV_FILE, ALLURE_ENVIRONMENT)
OF_A_QUALIFICATION = ("decision.json", "comparison.json", "comparison.md", "index.html")
_LIST = ".gpu-conformance-files"
"""Names each file of evidence and for Allure before it is written, so that it holds after a killed run too."""
_OPENINGS = {
    "report.json": rb'"generatedBy": "gpu-conformance"',
    "junit.xml": rb'<testsuites name="gpu-conformance"',
    "index.html": rb"<title>GPU conformance: ",
    "summary.md": rb"\A## GPU conformance: ",
    "comparison.md": rb"\A## GPU conformance: ",
    "comparison.json": rb'\A\{\s+"regressed": ',
    "decision.json": rb'\A\{\s+"decision": ',
    CSV_FILE: rb"\Anode,result,coverage,",
    ALLURE_ENVIRONMENT: rb"\Atarget=\w+\s+gpus=",
}
"""How the files with fixed names begin when they are ours."""
_OF_ALLURE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-(result|container|attachment)\.\w+")


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def claimed(self, names: Collection[str] = OF_A_RUN) -> Iterator[None]:
        """Keeps other runs out, and removes what an earlier one wrote. Refuses if one of `names` is someone else's."""
        with contextlib.ExitStack() as held:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                held.callback(os.close, lock := os.open(self.path, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if foreign := [name for name in names if self._is_foreign(name)]:
                    raise self._refusal(f"it holds {foreign[0]}, which gpu-conformance did not write")
                self._remove([*(self._earlier_files() if "report.json" in names else ()), *names])
            except BlockingIOError:
                raise self._refusal("another run is writing to it") from None
            except OSError as error:
                raise self._refusal(str(error.strerror)) from None
            yield

    def add(self, name: str, data: bytes) -> None:
        """A file of evidence or for Allure. Several processes may add files at once."""
        try:
            with (self.path / _LIST).open("a", encoding="utf-8") as listing:
                listing.write(f"{name}\n")
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(data)
        except OSError as error:
            raise BadInput(f"{self.path / name}: cannot be written: {error.strerror}") from None

    def place_for_evidence(self, case: str) -> str:
        """A folder that does not exist yet."""
        stem = re.sub(r"[^\w.-]+", "_", case, flags=re.ASCII)[:100]
        for number in itertools.count(1):
            name = f"{EVIDENCE}/{stem}" + (f".{number}" if number > 1 else "")
            try:
                (self.path / name).mkdir(parents=True)
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise BadInput(f"{self.path / name}: cannot be written: {error.strerror}") from None
        return name

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"--report-dir {self.path}: {cause}; name another folder")

    def _is_foreign(self, name: str) -> bool:
        path = self.path / name
        if not path.is_file():
            return os.path.lexists(path)
        with path.open("rb") as file:
            opening = file.read(2048)
        return not re.search(_OPENINGS[name], opening)

    def _earlier_files(self) -> list[str]:
        listing, report = self.path / _LIST, self.path / "report.json"
        names = []
        if listing.exists():
            names = listing.read_text(encoding="utf-8", errors="replace").splitlines()
        elif (self.path / ALLURE_ENVIRONMENT).exists() and report.exists():  # from a release that kept no list
            with contextlib.suppress(BadInput):
                names = [file for case in ctrf.read(report).cases for file in case.evidence.values()]
            names += [
                f"{ALLURE}/{file.name}"
                for file in (self.path / ALLURE).iterdir()
                if _OF_ALLURE.fullmatch(file.name) and file.stat().st_mtime <= report.stat().st_mtime
            ]
        inside = [name for name in names if name.startswith((f"{EVIDENCE}/", f"{ALLURE}/")) and "/../" not in name]
        return [*inside, _LIST]

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted({parent for name in names for parent in PurePosixPath(name).parents[:-1]}, reverse=True):
            with contextlib.suppress(OSError):  # it stays if anything else is in it
                (self.path / folder).rmdir()


def replace_file(path: Path, text: str) -> None:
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
