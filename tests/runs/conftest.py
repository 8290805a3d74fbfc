"""Checks that a user might write, and a cluster that several tests reuse."""

import pytest

OWN_CHECKS = '''
from pathlib import Path

import pytest

from gpu_conformance import Work, eventually
from gpu_conformance.kube.waits import no_errors
from gpu_conformance.errors import CannotRun


@pytest.mark.check("OWN-PASS", level="MUST")
def test_passes(scheduler):
    """A pod MUST run."""
    eventually(scheduler.submit(Work(gpus=1)).is_running)


@pytest.mark.check("OWN-FAIL", level="MUST")
def test_fails(scheduler, pool):
    """A pod that is larger than any node MUST run."""
    work = scheduler.submit(Work(gpus=pool.largest + 1))
    eventually(work.is_refused)
    eventually(work.is_running, 0.1)


@pytest.mark.check("OWN-SKIP", level="MUST")
def test_cannot_run(scheduler):
    """This MUST be tried elsewhere."""
    raise CannotRun("it needs a second rack")


@pytest.mark.check("OWN-BUG", level="MUST")
def test_has_a_bug(scheduler):
    """A check MUST be right."""
    raise KeyError("typo")


@pytest.mark.check("OWN-HOLD", level="MUST")
def test_holds_the_pool(scheduler, cluster):
    """The pool MUST stay full until the file `go-on` appears."""
    scheduler.fill()
    Path(f"holding-{cluster.run_id}").touch()
    absent = lambda: [] if Path("go-on").exists() else ["no file"]
    eventually(no_errors("it is told to go on", cluster.cache, absent, polls=True), 600)
'''


@pytest.fixture(scope="session")
def own_checks(tmp_path_factory):
    """The arguments that run them against the stock scheduler, from a folder outside the checkout."""
    file = tmp_path_factory.mktemp("own") / "test_own.py"
    file.write_text(OWN_CHECKS)
    return [file, "--stack", "kubernetes"]


@pytest.fixture(scope="module")
def keeper(new_user):
    """A user who keeps a cluster with no component in it."""
    with new_user() as user:
        assert user.command("up", "--stack", "kubernetes").code == 0
        yield user
