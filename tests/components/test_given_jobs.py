"""How many pods a user's job runs at once, and what it refers to."""

import pytest

from gpu_conformance.jobkinds import given
from gpu_conformance.traffic.site import causes, references

POD = {"spec": {"containers": [{"name": "main"}]}}


def stage(name, pods, **more):
    return {"name": name, "template": {"spec": {"parallelism": pods, "template": POD}}, **more}


@pytest.mark.parametrize(
    ("spec", "pods"),
    [
        pytest.param({"parallelism": 4, "completions": 2, "template": POD}, 2, id="job"),
        pytest.param({"replicatedJobs": [stage("a", 2, replicas=3), stage("b", 1)]}, 7, id="jobset"),
        pytest.param(
            {"replicatedJobs": [stage("a", 1), stage("b", 4, dependsOn=[{"name": "a", "status": "Complete"}])]},
            4,
            id="jobset-in-stages",
        ),
        pytest.param({"replicas": 2, "leaderWorkerTemplate": {"size": 3, "workerTemplate": POD}}, 6, id="lws"),
        pytest.param(
            {"leaderWorkerTemplate": {"size": 3, "leaderTemplate": POD, "workerTemplate": POD}}, 3, id="lws-leader"
        ),
        pytest.param(
            {"pytorchReplicaSpecs": {"Master": {"template": POD}, "Worker": {"replicas": 3, "template": POD}}},
            4,
            id="pytorch",
        ),
        pytest.param(
            {
                "submitterPodTemplate": POD,
                "rayClusterSpec": {
                    "headGroupSpec": {"template": POD},
                    "workerGroupSpecs": [{"replicas": 1, "minReplicas": 2, "numOfHosts": 2, "template": POD}],
                },
            },
            5,
            id="rayjob",
        ),
    ],
)
def test_pods_are_counted_as_the_controller_makes_them(spec, pods):
    assert given.size({"spec": spec}) == pods


def test_a_kind_with_no_controller_becomes_a_job_for_each_template():
    parts = {"Chief": {"template": POD}, "Worker": {"replicas": 2, "template": POD}}
    job = {"metadata": {"name": "tf", "labels": {"queue": "q"}}, "spec": {"tfReplicaSpecs": parts}}

    made = given.as_jobs(job, in_a_set=False)

    assert [(obj["kind"], obj["metadata"]["labels"], given.size(obj)) for obj in made] == [
        ("Job", {"queue": "q"}, 1),
        ("Job", {"queue": "q"}, 2),
    ]


def test_a_claim_that_the_job_makes_itself_is_no_reference():
    volumes = [{"persistentVolumeClaim": {"claimName": name}} for name in ("own", "shared")]
    template = {"spec": POD["spec"] | {"volumes": volumes, "runtimeClassName": "nvidia", "serviceAccount": "old"}}
    job = {"spec": {"template": template, "volumeClaimTemplates": [{"metadata": {"name": "own"}}]}}

    assert {(kind.name, name) for kind, name in references.of_job(job) if name} == {
        ("PersistentVolumeClaim", "shared"),
        ("RuntimeClass", "nvidia"),
        ("ServiceAccount", "old"),
    }


def test_a_scheduler_is_suspected_only_if_it_has_not_answered():
    pod = {"spec": {"schedulerName": "kai-schedular"}}
    answered = pod | {"status": {"conditions": [{"type": "PodScheduled"}]}}

    assert list(causes.of_scheduler_name([answered], "kai-scheduler")) == []
    assert list(causes.of_scheduler_name([pod], "kai-scheduler")) == [
        "no scheduler named kai-schedular has looked at its pods; did you mean 'kai-scheduler'?"
    ]
