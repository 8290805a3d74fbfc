"""A timeout blames a component only if the cluster was answering."""

import contextlib
import os
import signal

import psutil
import pytest

pytestmark = pytest.mark.usefixtures("embedded_only")
CHECKS = '''
from pathlib import Path

import pytest

from gpu_conformance import Work, eventually


@pytest.mark.check("OWN-WAITS")
def test_waits(scheduler):
    """A pod MUST end, although it has no reason to."""
    holder, *_ = scheduler.fill()
    Path("waiting").touch()
    eventually(holder.is_gone)


@pytest.mark.check("OWN-NEXT")
def test_next(scheduler):
    """The pool MUST be free."""
    scheduler.fill()
'''


@pytest.fixture
def waiting(user, until):
    """A run that is in a wait, and a function that signals a server of its cluster."""
    file = user.write("test_waits.py", CHECKS)
    run = user.start("run", file, "--stack", "kubernetes", "-v", settings={"time_scale": 0.6})
    until("it waits", (user.folder / "waiting").exists)

    def send(server, number):
        for each in psutil.Process(run.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if each.name() == server:
                    os.kill(each.pid, number)

    return run, send


@pytest.mark.parametrize("server", ["etcd", "kube-apiserver"])
def test_a_pause_costs_one_case_and_no_verdict(waiting, server, until):
    run, send = waiting
    send(server, signal.SIGSTOP)
    with pytest.raises(psutil.TimeoutExpired):
        psutil.Process(run.process.pid).wait(20)  # longer than the wait's limit
    send(server, signal.SIGCONT)

    outcome = run.finish()

    assert outcome.statuses == {"OWN-WAITS-kubernetes": "other", "OWN-NEXT-kubernetes": "passed"}
    assert "the API server or etcd" in outcome.case("OWN-WAITS-kubernetes")["message"]
    assert (outcome.code, outcome.components["kubernetes"]["verdict"]) == (1, "partial")
    assert "did not answer for" in outcome.report["results"]["extra"]["notes"][0]


@pytest.mark.by_hand
def test_a_cluster_that_never_answers_again_ends_the_run(user, waiting):
    run, send = waiting
    send("etcd", signal.SIGSTOP)

    outcome = run.finish()

    assert set(outcome.statuses.values()) == {"other"}
    assert outcome.components["kubernetes"]["verdict"] == "not-tested"
    assert not user.processes()


def test_a_server_that_restarted_is_noted_and_no_component_is_blamed(waiting):
    run, send = waiting
    send("kube-controller-manager", signal.SIGKILL)

    outcome = run.finish()

    assert outcome.statuses == {"OWN-WAITS-kubernetes": "other", "OWN-NEXT-kubernetes": "passed"}
    assert outcome.report["results"]["extra"]["notes"] == ["kube-controller-manager restarted during the run"]
