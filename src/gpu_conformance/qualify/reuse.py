"""Records what each side of a qualification ran with, and finds an earlier side that can serve as the baseline."""

import contextlib
import os
import secrets
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from gpu_conformance.adapter.registry import controllers
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.model.results import NOT_SELECTED, Run
from gpu_conformance.qualify.inputs import Inputs
from gpu_conformance.report import ctrf, files
from gpu_conformance.report.folder import EVIDENCE, ReportFolder
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import first_line, first_of
from gpu_conformance.settings import STOCK
from gpu_conformance.sources import store
from gpu_conformance.text import read_at_most

RECORD = f"{EVIDENCE}/inputs.json"
"""It is among the evidence, so that it is moved and removed together with the report that it describes."""


class NotReusable(BadInput):
    """An earlier run cannot serve as the baseline."""


@dataclass(frozen=True)
class _Record:
    report: str
    """The digest of the report.json that it describes."""
    salt: str
    inputs: Inputs


_RECORD = TypeAdapter(_Record)


def record(folder: Path, inputs: Inputs) -> None:
    salt = secrets.token_hex(16)
    content = _Record(store.sha256(folder / "report.json"), salt, inputs.sealed(salt))
    ReportFolder(folder).add(RECORD, _RECORD.dump_json(content, indent=2))


@dataclass(frozen=True)
class Wanted:
    """The baseline that a qualification would run."""

    request: Request
    plan: Plan
    architecture: str
    inputs: Inputs
    cases: Collection[str]


@dataclass(frozen=True)
class EarlierRun:
    """It is held in memory, because its folder may be the one that this qualification replaces."""

    folder: Path
    run: Run
    evidence: Mapping[str, bytes] = field(repr=False)

    def copy_to(self, folder: Path) -> None:
        with (copy := ReportFolder(folder)).claimed():
            for name, data in self.evidence.items():
                copy.add(name, data)
            files.write(self.run, folder)
            copy.discard_previous()


def find(folder: Path, wanted: Wanted) -> EarlierRun:
    """Returns the run in `folder`, or the side of the qualification in it, that matches. The candidate is the newer."""
    places = (folder, folder / "candidate", folder / "baseline")
    sides = [place for place in places if os.path.isfile(place / "report.json")]  # noqa: PTH113 (pathlib may raise)
    reasons = []
    for side in sides:
        try:
            run = _matching_run(side, wanted)
            return EarlierRun(side, run, dict(_evidence(side, run)))
        except BadInput as error:
            reasons.append(str(error))
    raise NotReusable(". ".join(reasons) or f"{folder} holds no report of a qualification, or of one of its sides")


def _matching_run(folder: Path, wanted: Wanted) -> Run:
    run = ctrf.read(folder / "report.json")
    if missing := verdict_of(run).not_shown:
        raise NotReusable(f"{folder} is incomplete: {missing[0].subject}: {first_line(missing[0].reason)}")
    if not os.path.isfile(folder / RECORD):  # noqa: PTH113 (pathlib may raise)
        raise NotReusable(f"{folder} lacks {RECORD}, in which only qualify records the values and settings of a run")
    try:
        recorded = _RECORD.validate_json(read_at_most(folder / RECORD, 1 << 20, too_large="too large"))
    except ValidationError:
        raise NotReusable(f"{folder / RECORD} is damaged, or is from another release of the suite") from None
    if recorded.report != store.sha256(folder / "report.json"):
        raise NotReusable(f"{folder / 'report.json'} has changed since qualify wrote it")
    differences = [
        *_other_releases(run, wanted),
        *recorded.inputs.differences(wanted.inputs.sealed(recorded.salt)),
        *_other_cases(run.plan.cases, wanted.cases),
    ]
    if differences:
        raise NotReusable(f"{folder} differs in {'; '.join(differences)}")
    return run


def _other_releases(run: Run, wanted: Wanted) -> Iterator[str]:
    """Includes the job controllers that the cases needed, which need not be in the stack."""
    obtained = wanted.plan.releases | wanted.plan.controllers
    names = {*wanted.request.stack.versions, *controllers()} - {STOCK}
    for name, info in run.components.items():
        if name not in names or info.absent == NOT_SELECTED:
            continue
        version = digest = ""
        with contextlib.suppress(Unavailable):
            release = obtained.get(name) or wanted.request.release_of(name, wanted.architecture)
            version, digest = release.version, release.digest
        if info.version != version:
            yield f"the version of {name} ({info.version or 'unavailable'}, now {version or 'unavailable'})"
        elif info.digest != digest:
            yield f"the chart or images of {name} {version} ({info.digest[:19]}, now {digest[:19]})"


def _other_cases(old: Collection[str], new: Collection[str]) -> Iterator[str]:
    if lacking := sorted({*new} - {*old}):
        yield f"the selection (it lacks {first_of(lacking, 3)})"
    if extra := sorted({*old} - {*new}):
        yield f"the selection (it also has {first_of(extra, 3)})"


def _evidence(folder: Path, run: Run) -> Iterator[tuple[str, bytes]]:
    """A report may come from someone else, so only files in its evidence folder are read. A page notes missing ones."""
    for name in {name for case in run.cases for name in case.evidence.values()}:
        parts = PurePosixPath(name).parts
        if parts[:1] != (EVIDENCE,) or not name.isprintable() or any(part.startswith(".") for part in parts):
            continue
        with contextlib.suppress(OSError, RuntimeError):
            file = (folder / name).resolve()
            if file.is_relative_to(folder.resolve() / EVIDENCE) and file.is_file():
                yield name, file.read_bytes()
