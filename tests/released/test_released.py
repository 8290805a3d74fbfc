"""What a release offered and stored keeps working. Each folder here was written by, or against, that release."""

import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

import gpu_conformance
from gpu_conformance import adapter
from gpu_conformance.checks import SUITES, declare
from gpu_conformance.cli.main import main
from gpu_conformance.explore import finding
from gpu_conformance.model.work import Queue
from gpu_conformance.plugin import fixtures
from gpu_conformance.report import ctrf, files
from gpu_conformance.rules import history_file
from gpu_conformance.settings_file import read_settings

FIRST, LAST = (Path(__file__).with_name(commit) for commit in ("a3f0203", "09f3cf8"))
NAMES = json.loads((LAST / "names.json").read_text())
REPORTS = [*Path(__file__).parent.glob("*/report.json"), *Path(__file__).parent.glob("*/sign-off.json")]


def public(name):
    others = {"check": declare, "Queue": Queue}
    return others.get(name) or getattr(gpu_conformance, name, None) or getattr(adapter, name)


def lost(old, new, path=""):
    """The places where `new` lacks, or differs from, a value of `old`. It may have further keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for index in range(len(old)) for place in lost(old[index], new[index], f"{path}[{index}]")]
    return [] if old == new else [path]


def test_every_case_keeps_its_name():
    rows = map(str.split, (LAST / "cases.txt").read_text().splitlines())
    names = [f"{check}-{variant}" for check, *variants in rows for variant in variants]
    options = ["--collect-only", "-q", "-m", "scale or not scale", "--configuration", "all"]

    collected = subprocess.run([sys.executable, "-m", "pytest", SUITES, *options], capture_output=True, text=True)

    assert len(names) == 854
    assert [name for name in names if f"[{name}]" not in collected.stdout] == []


def test_every_documented_name_exists():
    present = {
        "imports": lambda module, name: hasattr(importlib.import_module(module), name),
        "attributes": lambda owner, name: hasattr(public(owner), name),
        "parameters": lambda owner, name: name in inspect.signature(public(owner)).parameters,
    }

    missing = [
        f"{owner}.{name}"
        for group, exists in present.items()
        for owner, names in NAMES[group].items()
        for name in names.split()
        if not exists(owner, name)
    ]

    assert missing + [name for name in NAMES["fixtures"].split() if not hasattr(fixtures, name)] == []


@pytest.mark.parametrize("row", (LAST / "options.txt").read_text().splitlines(), ids=lambda row: row.split()[0])
def test_every_documented_option_exists(row):
    command, *options = row.split()

    shown = subprocess.run([sys.executable, "-m", "gpu_conformance", command, "--help"], capture_output=True, text=True)

    assert (shown.returncode, [option for option in options if option not in shown.stdout]) == (0, [])


def test_a_users_checks_still_pass(user, kueue_build):
    user.write("checks/names.json", json.dumps(NAMES))
    file = user.write("checks/test_old.py", (LAST / "own_checks.py").read_text())

    outcome = user.run(file, "--stack", "kueue")

    names = [*(f"OLD-00{number}-kubernetes" for number in (1, 2, 3, 4)), "OLD-005-kueue", "OLD-006-kueue-job"]
    assert (outcome.code, outcome.statuses) == (0, dict.fromkeys(names, "passed"))


def test_a_finding_opens_whole():
    opened = finding.read(LAST / "finding.json")

    assert f"{opened.episode}\n" == (LAST / "finding.txt").read_text()
    assert (opened.violation.rule, opened.seed, opened.shown) == ("starved", 7, 5)


@pytest.mark.parametrize("file", REPORTS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_report_opens_whole(file, tmp_path):
    old = json.loads(file.read_text())
    del old["results"]["tool"]["version"]

    files.write(ctrf.read(file), tmp_path)

    assert lost(old, json.loads((tmp_path / "report.json").read_text())) == []
    page = (tmp_path / "index.html").read_text()
    assert [case["name"] for case in old["results"]["tests"] if case["extra"]["id"] not in page] == []


def test_a_history_is_judged_as_before(capsys):
    assert main(["judge", str(LAST / "history.jsonl")]) == 1
    assert "Violations: 1," in capsys.readouterr().out


def test_a_history_opens_whole():
    lines = [json.loads(line) for line in (LAST / "history.jsonl").read_text().splitlines()]
    events = history_file.read(LAST / "history.jsonl")

    again = [json.loads(line) for line in history_file.dumps(events, 0).splitlines()]

    for line in again:
        line["has_ended"] = line.get("outcome") == "done"
    assert lost(lines, json.loads(json.dumps(again).replace("is_unlimited", "is_roomy"))) == []


def test_a_settings_file_opens_whole():
    settings = read_settings(FIRST / "settings.yaml", ["kueue", "volcano"])

    assert lost(json.loads((FIRST / "settings.json").read_text()), settings.model_dump(mode="json")) == []


def test_a_snapshot_opens_whole(tmp_path, capsys):
    code = main(["diagnose", str(FIRST / "snapshot.json"), "--json", f"--save={tmp_path / 'again.json'}"])

    assert code == 1
    assert lost(json.loads((FIRST / "diagnosis.json").read_text()), json.loads(capsys.readouterr().out)) == []
    old, new = (json.loads(file.read_text()) for file in (FIRST / "snapshot.json", tmp_path / "again.json"))
    assert lost(old, new) == []
