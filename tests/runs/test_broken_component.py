"""A component that does not work fails its own cases, and no other's."""

import os
import stat

import pytest

from gpu_conformance.components.kueue.adapter import Kueue
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.kinds import DEPLOYMENT

CRASHING = {"managerConfig": {"controllerManagerConfigYaml": "kind: NoSuchKind"}}


def test_chart_that_does_not_converge(run_suite, kueue_build):
    outcome = run_suite(
        "--stack", "kueue", "-k", "READY-001 or ALLOC-001", settings={"components": {"kueue": {"values": CRASHING}}}
    )

    assert outcome.code == 1
    assert outcome.statuses == {
        "READY-001-kueue": "failed",
        "ALLOC-001-kueue": "skipped",
        "ALLOC-001-kubernetes": "passed",
    }
    readiness = outcome.case("READY-001-kueue")["message"]
    assert "kueue-controller-manager has 0 of 1 pods ready" in readiness
    assert "exit code 1" in readiness
    assert "kueue is not installed: " in outcome.case("ALLOC-001-kueue")["message"]
    assert outcome.components["kueue"]["verdict"] == "not-conformant"


@pytest.fixture(scope="module")
def kept_kueue(new_user, kueue_build):
    """Kueue from a supplied chart and programs, for a user whose kubeconfigs are pipes: reading one would hang."""
    given = {"version": Kueue.versions[0], "chart": f"{kueue_build}/chart", "programs": f"{kueue_build}/programs"}
    with new_user() as user:
        user.kubeconfigs = [user.folder / "named-config", user.folder / "home" / ".kube" / "config"]
        for pipe in user.kubeconfigs:
            pipe.parent.mkdir(parents=True, exist_ok=True)
            os.mkfifo(pipe)
        env = {"KUBECONFIG": user.kubeconfigs[0], "HOME": user.folder / "home"}
        env["DOCKER_CONFIG"] = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")  # noqa: PTH111
        user.options = {"settings": {"components": {"kueue": given}}, "env": env}
        assert user.command("up", "--stack", "kueue", **user.options).code == 0
        yield user


def test_kubeconfig_of_the_user_is_not_read_changed_or_deleted(kept_kueue):
    outcome = kept_kueue.run("--stack", "kueue", "-k", "READY-003-kubernetes", **kept_kueue.options)

    assert outcome.statuses == {"READY-003-kubernetes": "passed"}
    assert all(stat.S_ISFIFO(pipe.stat().st_mode) for pipe in kept_kueue.kubeconfigs)
    assert list(kept_kueue.kubeconfigs[1].parent.iterdir()) == [kept_kueue.kubeconfigs[1]]


def test_scheduler_scaled_to_zero_fails_all_its_cases(kept_kueue):
    user, api = kept_kueue, connect(kept_kueue.clusters()[0] / "kubeconfig")
    before = user.run("--stack", "kueue", "-k", "READY-003-kueue", **user.options)
    assert before.statuses == {"READY-003-kueue": "passed"}
    assert before.components["kueue"]["source"] == "supplied"

    api.patch(DEPLOYMENT.new("kueue-controller-manager", Kueue.namespace), {"spec": {"replicas": 0}})
    outcome = user.run("--stack", "kueue", "-k", "kueue] or ALLOC-001-kubernetes", "--tb=no", **user.options)

    # Cases that the target can never run stand outside the verdict.
    cases = [case for name, case in outcome.cases.items() if name.endswith("-kueue") and case["extra"]["counts"]]
    cases = [case for case in cases if not case["extra"].get("not_enabled")]
    assert len(cases) > 20
    others = [case for case in cases if case["status"] != "failed" or "is scaled to zero" not in case["message"]]
    assert [(case["name"], case["status"], case.get("message")) for case in others] == []
    assert outcome.case("ALLOC-001-kubernetes")["status"] == "passed"
    assert (outcome.code, outcome.components["kueue"]["verdict"]) == (1, "not-conformant")


ORPHAN = '''
import pytest

from gpu_conformance import Work, eventually
from gpu_conformance.kube.waits import no_errors
from gpu_conformance.components.kueue.adapter import CLUSTER_QUEUE, WORKLOAD


@pytest.mark.check("OWN-1", components="kueue")
def test_leaves_an_orphan(scheduler, cluster):
    """A Workload with no owner MUST be admitted, as Kueue v0.17.0 leaves one of a StatefulSet."""
    job = scheduler.submitter.prepare(Work(gpus=0))
    spec = {"queueName": job.queue_name, "podSets": [{"count": 1, "template": {"spec": job.template["spec"]}}]}
    cluster.api.create(WORKLOAD.new(f"statefulset-{job.name}-1a2b3", job.namespace, spec=spec))
    scheduler.catch_up()


@pytest.mark.check("OWN-2", components="kueue")
def test_finds_no_queue(cluster):
    """The queues of an earlier case MUST go."""
    eventually(no_errors("no queue is left", cluster.cache, lambda: list(map(str, cluster.cache.items(CLUSTER_QUEUE)))))
'''


def test_a_record_that_the_component_orphans_does_not_keep_its_queue_for_a_later_case(user, kueue_build):
    outcome = user.run(user.write("test_orphan.py", ORPHAN), "--stack", "kueue")

    assert outcome.statuses == {"OWN-1-kueue": "passed", "OWN-2-kueue": "passed"}


def test_a_broken_component_fails_the_run_although_its_readiness_check_was_not_selected(run_suite, kueue_build):
    outcome = run_suite("--stack", "kueue", "-k", "ALLOC-001", settings={"components": {"kueue": {"values": CRASHING}}})

    assert outcome.code == 1
    assert outcome.problems[0].startswith("kueue is not installed: ")
    assert outcome.result == "incomplete"
