"""A job controller is installed only for the cases that need it, and answers for its own faults."""

import pytest

from gpu_conformance.components.jobset.adapter import JobSet
from gpu_conformance.sources.node_image import REFERENCE

CRASH = '''
import psutil
import pytest

from gpu_conformance import Work, eventually


@pytest.mark.check("OWN-CRASH", kinds="jobset", components="kubernetes")
def test_crash(scheduler, cluster, component, job_kind):
    """A job MUST run."""
    scheduler.run(Work(kind=job_kind))
    (own,) = [each for each in psutil.Process().children(recursive=True) if each.cmdline()[:1] == ["/manager"]]
    own.kill()
    eventually(~component.environment.installations["jobset"].component.is_up(cluster))
    pytest.fail("the scheduler gave it no pods")
'''
NO_SUCH_RELEASE = {"components": {"kuberay": {"version": "v0.0.1"}}}


def test_its_crash_is_its_own_failure(user, embedded_only):
    outcome = user.run(user.write("test_crash.py", CRASH), "--stack", "kubernetes", "-k", "OWN-CRASH")

    assert outcome.code == 1
    assert outcome.statuses == {"OWN-CRASH-kubernetes-jobset": "skipped", "CONTROLLER-001-jobset": "failed"}
    assert "jobset crashed" in outcome.case("CONTROLLER-001-jobset")["message"]
    assert {name: each["verdict"] for name, each in outcome.components.items()} == {
        "kubernetes": "not-tested",
        "jobset": "not-conformant",
    }
    assert outcome.components["jobset"]["version"] == JobSet.versions[0]


@pytest.mark.by_hand
def test_one_that_cannot_be_had_costs_only_its_own_cases(user, kueue_build):
    selection = ("--stack", "kueue", "-k", "JOB-002-kueue-pod or JOB-002-kueue-ray")

    outcome = user.run(*selection, settings=NO_SUCH_RELEASE, env={"GOPROXY": "off", "CI": "true"})

    assert (outcome.code, outcome.statuses) == (1, {"JOB-002-kueue-pod": "passed", "JOB-002-kueue-ray": "skipped"})
    assert list(outcome.not_shown) == ["kuberay"], "the settings name it"
    assert "kuberay v0.0.1 could not be downloaded or built" in outcome.output
    assert list(outcome.components) == ["kubernetes", "kueue", "kuberay"]


def test_one_that_was_named_and_cannot_be_had_stops_the_run(user):
    outcome = user.run("--stack", "kuberay=v0.0.1", "-k", "READY-003", env={"GOPROXY": "off"})

    assert outcome.code == 4
    assert "kuberay v0.0.1 could not be downloaded or built" in outcome.output


@pytest.mark.by_hand
def test_an_existing_cluster_is_tested_with_the_controllers_that_it_has(user, kueue_build):
    kubeconfig = user.folder / "kubeconfig"
    assert user.command("up", "--stack", "kueue,jobset,lws", "--write-kubeconfig", kubeconfig).code == 0
    options = ("--target=existing", f"--kubeconfig={kubeconfig}", "--stack=kueue", "-k", "JOB-003")

    outcome = user.run(*options, settings={"images": {"test": REFERENCE}})

    assert outcome.code == 0
    assert [name for name, status in outcome.statuses.items() if status == "passed"] == ["JOB-003-kueue-jobset"]
    assert "it needs --disruptive" in outcome.case("JOB-003-kueue-lws")["message"]
    assert "kuberay is not in the cluster" in outcome.case("JOB-003-kueue-ray")["message"]
    assert outcome.components["jobset"]["version"] == JobSet.versions[0]
