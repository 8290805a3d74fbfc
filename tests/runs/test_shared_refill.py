"""Cases that share a refill: the one that leaked gets the blame, and no leak goes unreported."""

from xml.etree import ElementTree

import pytest

# None of these uses the pool's last node, so only a refill can notice a leak there.
CASES = ["ALLOC-007-kueue", "ALLOC-010-kueue", "ALLOC-014-kueue", "ALLOC-019-kueue"]
PLUGIN = '''
"""After one case, a pod stays on the last node. It may go when the component restarts, as a leak in a cache does."""

import os

import pytest

from gpu_conformance import Work
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.jobkinds import podspec
from gpu_conformance.kube.kinds import POD
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.traffic.scheduler import Scheduler

LEAK, leaks = os.environ["LEAK"], []
restart, submit_refill = Installation.restart, Scheduler.submit_refill


def healing_restart(self, **options):
    for pod in leaks if LEAK != "for good" else ():
        self.cluster.api.delete(pod, grace_seconds=0)
    restart(self, **options)


def counted_refill(self):
    with open("refills", "a") as file:
        file.write(".")
    return submit_refill(self)


Installation.restart, Scheduler.submit_refill = healing_restart, counted_refill


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    run = pyfuncitem.stash[CASE_RUN]
    if run.check.id == "ALLOC-010" and LEAK != "never" and not (leaks and LEAK == "once"):
        spec = podspec.template(Work(), run.cluster, {}, run.pool.nodes)["spec"] | {"nodeName": run.pool.nodes[-1]}
        spec["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "1"}}
        run.afterwards(lambda: leaks.append(run.cluster.api.create(POD.new("leak", "kube-system", spec=spec))))
    return (yield)
'''


@pytest.fixture
def run_leaking(user, kueue_build):
    def run(leak, *args):
        user.write("leaking.py", PLUGIN)
        selection = ["--stack", "kueue", "-k", " or ".join(CASES), "-p", "leaking", *args]
        env = {"LEAK": leak, "PYTHONPATH": user.folder}
        return user.run(*selection, env=env, settings={"time_scale": 0.4})

    return run


def failures(outcome):
    assert sorted(outcome.statuses) == CASES
    broken = {name: case for name, case in outcome.cases.items() if case["status"] != "passed"}
    return {name: case["extra"]["violations"][0]["rule"] for name, case in broken.items()}


def test_cases_that_pass_share_refills(run_leaking, user):
    assert failures(run_leaking("never")) == {}
    assert 1 <= len((user.folder / "refills").read_text()) < len(CASES)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_the_case_that_leaked_fails_and_pytest_hears_of_each_case_once(run_leaking, user, workers):
    outcome = run_leaking("always", "-n", workers, "--junitxml=own.xml")

    assert failures(outcome) == {"ALLOC-010-kueue": "refill"}
    assert "1 failed, 3 passed" in outcome.output
    (failed,) = ElementTree.parse(user.folder / "own.xml").findall(".//testcase[failure]")
    assert "ALLOC-010-kueue" in failed.get("name")


@pytest.mark.parametrize("leak", ["once", "for good"])
@pytest.mark.by_hand
def test_a_leak_that_no_replay_can_place_still_fails_the_run_and_names_the_suspects(run_leaking, leak):
    outcome = run_leaking(leak)

    assert outcome.code == 1
    name, rule = next(iter(failures(outcome).items()))
    assert rule == "refill"
    assert "ALLOC-010-kueue" in name + outcome.case(name)["message"]
    assert outcome.statuses["ALLOC-007-kueue"] == "passed"
