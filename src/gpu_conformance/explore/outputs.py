"""Writes a finding's files into the report folder: for `replay`, as a ready check, and for a bug report."""

import contextlib
import dataclasses
import enum
from collections.abc import Sequence
from pathlib import Path

import yaml

from gpu_conformance.errors import BadInput
from gpu_conformance.explore import finding as findings
from gpu_conformance.explore.finding import Finding
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.stored import as_written
from gpu_conformance.report.folder import replace_file
from gpu_conformance.report.scrub import scrubbed

FOLDER = "findings"
_CHECK = '''\
import pytest

from gpu_conformance import Ability, Feature, Priority, Work
from gpu_conformance.explore.episode import Episode, Layout, QueuePlan, SubmitStep
from gpu_conformance.explore.episode import OnCluster, OnComponent, OnNode, OnQueue, OnWork, ValueStep, WriteStep

NEEDS = ({needs})


@pytest.mark.check("FINDING-{id}", components={component!r}, needs=NEEDS{more})
def test_finding({fixtures}):
    """These steps MUST NOT break the rule {rule}."""
    layout = {layout}
    steps = (
{steps}    )

    explorer.play(Episode(layout, steps))
'''


def earlier(report_dir: Path) -> list[tuple[Path, Finding]]:
    """Returns the saved findings, including those of other workers and of earlier runs."""
    found = []
    for file in sorted((report_dir / FOLDER).glob("*.json")):
        with contextlib.suppress(BadInput):  # not a finding
            found.append((file, findings.read(file)))
    return found


def save(report_dir: Path, finding: Finding, name: str = "") -> Path:
    replace_file(file := report_dir / FOLDER / f"{name or finding.name}.json", findings.dumps(scrubbed(finding)))
    return file


def save_companions(
    file: Path, finding: Finding, needs: Sequence[enum.Enum], created: list[Obj], more: dict[str, str]
) -> None:
    intro = f"{finding.component} {finding.version} breaks the rule {finding.violation.rule}. {finding.steadiness}"
    options = {"devices": finding.devices, "with_components": finding.episode.controllers}
    texts = {
        "test_finding.py": _CHECK.format(
            needs="".join(f"{_code(need)}, " for need in needs).rstrip(),
            id=finding.name.rpartition("-")[2].upper(),
            component=finding.component,
            more="".join(f", {name}={value!r}" for name, value in options.items() if value),
            fixtures="explorer" if finding.episode.is_about_values else "scheduler, explorer",
            rule=finding.violation.rule,
            layout=_code(finding.episode.layout),
            steps="".join(f"        {_code(step)},\n" for step in finding.episode.steps),
        ),
        "steps.txt": f"{intro}\n\n{finding.episode}\n\nSeen: {finding.violation.message}\n",
        "manifests.yaml": yaml.safe_dump_all(map(as_written, created), sort_keys=False),
        **more,
    }
    for name, text in scrubbed(texts).items():
        replace_file(file.with_suffix("") / name, text)


def _code(value: object) -> str:
    """Returns Python source for the value, without the fields that have their defaults."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if dataclasses.is_dataclass(value):
        given = [(field.name, getattr(value, field.name), field.default) for field in dataclasses.fields(value)]
        shown = (f"{name}={_code(own)}" for name, own, usual in given if own != usual and own != {})
        return f"{type(value).__name__}({', '.join(shown)})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_code, value))}{',' if len(value) == 1 else ''})"
    return repr(value)
