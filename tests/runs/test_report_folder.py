"""A run and its report folder: nothing is lost, and no earlier result passes for the new one."""

import json
import subprocess
import sys

import pytest

from gpu_conformance.model.results import Case, Run
from gpu_conformance.report import ctrf, files
from gpu_conformance.sources import tools

STOCK = ("--stack", "kubernetes")
GREEN = Run("embedded", "fake", 0, 1, {}, (Case("A-1", "kai", "MUST", "", "", "passed"),))


def run_into(user, folder, *args):
    options = ["--target", user.target, "--settings", user.settings_file(), *STOCK, f"--report-dir={folder}"]
    return user.spawn("-m", "gpu_conformance", "run", *options, *args, reports=False)


def test_a_run_in_the_users_own_folder_keeps_their_files(keeper, own_checks):
    folder = keeper.folder / "project"
    theirs = [keeper.write(f"project/{name}", "mine") for name in ("evidence/audit/a.txt", "allure-results/b.json")]

    assert run_into(keeper, folder, own_checks[0], "-k", "OWN-FAIL").finish().code == 1
    assert (folder / "evidence" / "OWN-FAIL-kubernetes").is_dir()
    assert run_into(keeper, folder, own_checks[0], "-k", "OWN-PASS").finish().code == 0

    assert [file.read_text() for file in theirs] == ["mine", "mine"]
    assert [path.name for path in (folder / "evidence").iterdir()] == ["audit"]
    assert not (folder / "previous-report").exists()
    assert len(list(folder.glob("allure-results/*-result.json"))) == 1


@pytest.mark.parametrize("workers", ["0", "2"])
def test_someone_elses_page_is_not_overwritten(user, workers):
    page = user.write("site/index.html", "mine")

    outcome = run_into(user, page.parent, "-k", "READY-003", "-n", workers).finish()

    assert (outcome.code, page.read_text(), list(page.parent.iterdir())) == (4, "mine", [page])
    assert "it holds index.html, which gpu-conformance did not write" in outcome.output
    assert not user.state.exists()


def test_a_second_run_into_the_folder_is_refused(user, own_checks, until):
    first = run_into(user, "shared", own_checks[0], "-k", "OWN-HOLD")
    until("the first is in its case", lambda: list(user.folder.glob("holding-*")))

    second = run_into(user, "shared", "-k", "READY-003").finish()
    mistyped = run_into(user, "shared", "-k", "READY-030").finish()
    during = json.loads((user.folder / "shared" / "report.json").read_text())
    user.write("go-on", "")

    assert (second.code, mistyped.code, first.finish().code) == (4, 5, 0)
    assert "another run is writing to it" in second.output
    assert during["results"]["extra"]["problems"] == ["the run has not finished"]
    assert during["results"]["extra"]["plan"]["cases"] == ["OWN-HOLD-kubernetes"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--settings", "absent.yaml"], "absent.yaml: No such file"),
        (["--profile", "cor"], "did you mean 'core'"),
        (["-k", "REDY"], "no case was selected"),
        (["-k", "REDY", "-n", "2"], "no case was selected"),
        (["--stak", "kai"], "pytest refused its arguments"),
        (["absent.py"], "pytest refused its arguments"),
    ],
)
def test_a_green_report_does_not_outlive_a_run_that_never_started(user, args, cause):
    folder = user.folder / "reports"
    files.write(GREEN, folder)

    assert run_into(user, folder, *args).finish().code in (4, 5)

    extra = json.loads((folder / "report.json").read_text())["results"]["extra"]
    assert not extra["passed"]
    assert cause in extra["problems"][0]
    assert "<title>GPU conformance: INCOMPLETE" in (folder / "index.html").read_text()
    assert ctrf.read(folder / "previous-report" / "report.json") == GREEN


def test_collecting_and_other_tests_leave_the_report_alone(user, own_checks):
    files.write(GREEN, user.folder / "reports")
    before = (user.folder / "reports" / "report.json").read_text()
    plain = user.write("test_plain.py", "def test_plain(): pass")

    assert run_into(user, "reports", "--collect-only", "-k", "REDY").finish().code == 5
    assert user.spawn("-m", "pytest", plain, own_checks[0], "-k", "plain", reports=False).finish().code == 0

    assert (user.folder / "reports" / "report.json").read_text() == before


@pytest.mark.parametrize(
    ("mount", "cause"),
    [(["--size", "4096", "--tmpfs"], "No space left"), (["--tmpfs", "/mnt", "--remount-ro"], "Read-only file system")],
    ids=["full", "read-only"],
)
@pytest.mark.parametrize(("command", "code"), [("run", 4), ("qualify", 2)])
def test_a_folder_that_cannot_be_written_is_one_line(embedded_only, user, mount, cause, command, code):
    sandbox = [tools.control_plane() / "bwrap", "--unshare-user", "--dev-bind", "/", "/", *mount, "/mnt"]
    sandbox += ["--setenv", "GPU_CONFORMANCE_STATE", user.state]
    sides = ["--baseline=kubernetes", "--candidate=kubernetes"] if command == "qualify" else STOCK
    program = [sys.executable, "-m", "gpu_conformance", command, "--target=embedded", "--report-dir=/mnt", *sides]

    result = subprocess.run([*sandbox, *program], cwd=user.folder, capture_output=True, text=True, check=False)

    (line,) = result.stderr.strip().splitlines()
    assert cause in line
    assert result.returncode == code
    assert not user.state.exists()
