"""Finds the reports of shards on disk, and copies their evidence and Allure results into one folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.report.folder import ALLURE, EVIDENCE, PREVIOUS, RUN_FILES, ReportFolder
from gpu_conformance.report.merge import Part
from gpu_conformance.report.overview import first_of

_REPORT = "report.json"


def find_reports(paths: Sequence[Path]) -> Iterator[Path]:
    """Each path is a report, its folder, or a folder of such folders."""
    # actions/download-artifact makes no folder for a lone artifact, so `artifacts/*` may be one report's files.
    unpacked = {path.parent for path in paths if path.name == _REPORT}
    for path in paths:
        if path.name != _REPORT and path.parent in unpacked and path.name in (*RUN_FILES, EVIDENCE, ALLURE, PREVIOUS):
            continue
        if not os.path.isdir(path):  # noqa: PTH112 (pathlib raises PermissionError)
            yield path
        elif os.path.lexists(path / _REPORT):
            yield path / _REPORT
        else:
            inside = [folder / _REPORT for folder in _entries(path) if folder.name != PREVIOUS]
            if not (reports := list(filter(os.path.lexists, inside))):
                raise BadInput(f"{path}: holds no {_REPORT}")
            yield from reports


def refuse_overlap(parts: Sequence[Part], output: Path) -> None:
    target = Path(os.path.realpath(output))
    for part in parts:
        source = Path(os.path.realpath(part.folder))
        if source.is_relative_to(target) or target.is_relative_to(source):
            relation = "is" if source == target else "holds" if source.is_relative_to(target) else "is inside"
            raise BadInput(f"--report-dir {output}: it {relation} the input {part}; name another folder")


def copy_files(part: Part, output: ReportFolder) -> Part:
    """Returns the part with its evidence at the new paths.

    Artifacts lack the hidden list of the suite's files, so this goes by the folders, and never by a path in the report.
    """
    for file in _files(part.folder / ALLURE):
        if (name := f"{ALLURE}/{file.name}") not in RUN_FILES:
            output.add(name, _read(file))
    moved = {}
    for folder in _entries(part.folder / EVIDENCE):
        if files := _files(folder):
            place = output.place_for_evidence(folder.name)
            for file in files:
                output.add(f"{place}/{file.name}", _read(file))
                moved[f"{EVIDENCE}/{folder.name}/{file.name}"] = f"{place}/{file.name}"
    cases = tuple(
        replace(case, evidence={title: moved[file] for title, file in case.evidence.items() if file in moved})
        for case in part.run.cases
    )
    lost = [case.name for case in part.run.cases if any(file not in moved for file in case.evidence.values())]
    notes = [f"the folder of {part.shard} lacks evidence of {first_of(lost)}"] if lost else []
    return replace(part, run=replace(part.run, cases=cases, notes=(*part.run.notes, *notes)))


def _entries(folder: Path) -> list[Path]:
    """Leaves out links and hidden files, because a report from elsewhere must not pull in this machine's files."""
    try:
        entries = sorted(folder.iterdir()) if folder.is_dir() and not folder.is_symlink() else []
        return [path for path in entries if path.name.isprintable() and path.name[0] != "." and not path.is_symlink()]
    except OSError as error:
        raise BadInput(f"{folder}: cannot be read: {error.strerror}") from None


def _files(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_file()]


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"{file}: cannot be read: {error.strerror}") from None
