"""What a release offered and stored keeps working. Each folder here was written by, or against, that release."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_conformance.checks import SUITES
from gpu_conformance.cli.main import main
from gpu_conformance.report import ctrf, files
from gpu_conformance.settings_file import read_settings

RELEASES = [each.parent for each in Path(__file__).parent.glob("*/cases.txt")]
REPORTS = [*Path(__file__).parent.glob("*/report.json"), *Path(__file__).parent.glob("*/sign-off.json")]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def lost(old, new, path=""):
    """The places where `new` lacks, or differs from, a value of `old`. It may have further keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for index in range(len(old)) for place in lost(old[index], new[index], f"{path}[{index}]")]
    return [] if old == new else [path]


def test_every_case_keeps_its_name(release):
    rows = map(str.split, (release / "cases.txt").read_text().splitlines())
    names = [f"{check}-{component}" for check, *components in rows for component in components]
    collect = [sys.executable, "-m", "pytest", SUITES, "--collect-only", "-q", "-m", "scale or not scale"]

    collected = subprocess.run(collect, capture_output=True, text=True, check=True).stdout

    assert len(names) == 418 + 5, "the default run, and the scale checks"
    assert [name for name in names if f"[{name}]" not in collected] == []


def test_a_users_checks_still_pass(release, user, kueue_build):
    file = user.write("checks/test_old.py", (release / "own_checks.py").read_text())

    outcome = user.run(file, "--stack", "kueue")

    names = [*(f"OLD-00{number}-kubernetes" for number in (1, 2, 3, 4)), "OLD-005-kueue"]
    assert (outcome.code, outcome.statuses) == (0, dict.fromkeys(names, "passed"))


@pytest.mark.parametrize("file", REPORTS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_report_opens_whole(file, tmp_path):
    old = json.loads(file.read_text())
    del old["results"]["tool"]["version"]

    files.write(ctrf.read(file), tmp_path)

    assert lost(old, json.loads((tmp_path / "report.json").read_text())) == []
    page = (tmp_path / "index.html").read_text()
    assert [case["name"] for case in old["results"]["tests"] if case["extra"]["id"] not in page] == []


def test_a_history_is_judged_as_before(capsys):
    assert main(["judge", str(Path(__file__).parent / "09f3cf8" / "history.jsonl")]) == 1
    assert "Violations: 1," in capsys.readouterr().out


def test_a_settings_file_opens_whole(release):
    settings = read_settings(release / "settings.yaml", ["kueue", "volcano"])

    assert lost(json.loads((release / "settings.json").read_text()), settings.model_dump(mode="json")) == []


def test_a_snapshot_opens_whole(release, tmp_path, capsys):
    code = main(["diagnose", str(release / "snapshot.json"), "--json", f"--save={tmp_path / 'again.json'}"])

    assert code == 1
    assert lost(json.loads((release / "diagnosis.json").read_text()), json.loads(capsys.readouterr().out)) == []
    old, new = (json.loads(file.read_text()) for file in (release / "snapshot.json", tmp_path / "again.json"))
    assert lost(old, new) == []
