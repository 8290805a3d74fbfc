"""However a run ends, it leaves nothing behind."""

import os
import signal
import time

import psutil
import pytest

pytestmark = pytest.mark.usefixtures("ctrl_c_works")


@pytest.fixture
def hold(user, own_checks, until):
    """Starts runs that pass one case and then stay in the next."""

    def start(count=1):
        runs = [user.start("run", *own_checks, "-k", "OWN-PASS or OWN-HOLD") for _ in range(count)]
        until("each is in its second case", lambda: len(list(user.folder.glob("holding-*"))) == count)
        return runs

    return start


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_signal_leaves_the_report_so_far_and_nothing_else(user, hold, number):
    (run,) = hold()

    os.killpg(run.process.pid, number)

    outcome = run.finish()
    assert outcome.code == 2
    assert outcome.statuses == {"OWN-PASS-kubernetes": "passed"}
    assert outcome.problems == ["the run was interrupted"]
    assert not user.clusters()
    assert not user.processes()


def test_a_second_ctrl_c_changes_nothing(user, hold):
    (run,) = hold()

    for _ in range(2):
        os.killpg(run.process.pid, signal.SIGINT)
        time.sleep(0.15)

    outcome = run.finish()
    assert (outcome.code, outcome.result) == (2, "incomplete")
    assert list(outcome.not_shown) == ["the run", "OWN-HOLD-kubernetes"]
    assert not user.clusters()


@pytest.mark.parametrize(
    ("command", "number"), [("run", signal.SIGKILL), ("qualify", signal.SIGKILL), ("qualify", signal.SIGHUP)]
)
def test_workers_and_runs_end_with_the_command_that_started_them(user, own_checks, until, command, number):
    sides = ["-n2", "--stack=kubernetes"] if command == "run" else ["--baseline=kubernetes", "--candidate=kubernetes"]
    run = user.start(command, own_checks[0], *sides, "-k", "OWN-HOLD")
    until("it is in its case", lambda: list(user.folder.glob("holding-*")))
    children = psutil.Process(run.process.pid).children()

    run.process.send_signal(number)

    until("they have ended", lambda: not psutil.wait_procs(children, 0.1)[1] and not user.processes())
    assert not user.clusters()


def test_crash_leaves_the_report_so_far_and_nothing_else(user, own_checks):
    user.write("faulty.py", "def pytest_runtest_logfinish(): raise RuntimeError('a plugin broke')")

    outcome = user.run(*own_checks, "-p", "faulty")

    assert outcome.code == 3
    assert outcome.statuses == {"OWN-PASS-kubernetes": "passed"}
    assert "a plugin broke" in outcome.problems[0]
    assert not user.clusters()
    assert not user.processes()


def test_ctrl_c_during_the_install_leaves_nothing(user, kueue_build, until):
    run = user.start("run", "--stack", "kueue", "-m", "smoke")
    until("Helm runs", lambda: any("upgrade --install" in line for line in user.processes()))

    os.killpg(run.process.pid, signal.SIGINT)

    outcome = run.finish()
    assert (outcome.code, outcome.problems) == (2, ["the run was interrupted"])
    assert not user.clusters()
    assert not user.processes()


def test_sigkill_leaves_no_process_and_the_next_run_sweeps(user, hold, own_checks, until):
    (run,) = hold()
    (left,) = user.clusters()

    run.process.kill()

    assert run.finish().problems == ["the run has not finished"]
    until("its processes have gone", lambda: not user.processes())
    following = user.run(*own_checks, "-k", "OWN-PASS")
    assert following.code == 0
    assert f"removing cluster {left.name}" in following.output
    assert not user.clusters()


def test_the_next_run_removes_the_temporary_files_of_a_killed_one(user, own_checks, until):
    temporary, theirs = user.folder / "tmp", user.write("tmp/gpu-conformance-scratch-mine/file", "").parent
    run = user.start("run", *own_checks, "-k", "OWN-HOLD", "-n", "2", env={"TMPDIR": temporary})
    until("it is in its case", lambda: list(user.folder.glob("holding-*")))

    os.killpg(run.process.pid, signal.SIGKILL)

    until("its processes have gone", lambda: not user.processes())
    assert len(list(temporary.glob("gpu-conformance-*"))) > 1
    assert user.run(*own_checks, "-k", "OWN-PASS", env={"TMPDIR": temporary}).code == 0
    assert [path for path in temporary.iterdir() if not path.name.startswith("pytest-of-")] == [theirs]


def test_sigkill_of_up_during_the_install_leaves_no_process(user, kueue_build, until):
    up = user.start("up", "--stack", "kueue")
    until("Helm runs", lambda: any("upgrade --install" in line for line in user.processes()))

    up.process.kill()

    until("its processes have gone", lambda: not user.processes())
    assert "Removed cluster" in user.command("down").output
    assert not user.clusters()


def test_two_runs_at_once_have_a_cluster_each(user, hold):
    runs = hold(2)
    assert len(user.clusters()) == 2
    assert user.command("down").output.count("is in use by a run, and stays") == 2

    user.write("go-on", "")

    for run in runs:
        assert run.finish().statuses == {"OWN-PASS-kubernetes": "passed", "OWN-HOLD-kubernetes": "passed"}
    assert not user.clusters()
    assert not user.processes()
