"""`diagnose job/NAME`."""

import json

import pytest
from diagnose_objects import VOLCANO, cluster, deployment, gang, kueue_queues, make, node, pod, volcano_queue, workload

from gpu_conformance.cli.main import main
from gpu_conformance.diagnose import saved
from gpu_conformance.diagnose.question import answer
from gpu_conformance.errors import BadInput

JOB = make("batch/v1", "Job", "job", "team", spec={"suspend": True})
QUEUED = [node(), JOB, kueue_queues(), workload(16, refused="insufficient quota for nvidia.com/gpu in flavor a")]
OTHERS = [pod("other", 9), node("n2", 0)]


def codes(*items, target="job/job"):
    return [finding.code for finding in answer(cluster(*items), target, "team").findings]


def test_a_job_is_followed_to_its_queue_and_others_are_left_out(tmp_path, capsys):
    saved.save(cluster(*QUEUED, *OTHERS), tmp_path / "prod.json")

    assert main(["diagnose", str(tmp_path / "prod.json"), "job/job", "-n", "team", "--json"]) == 1
    output = json.loads(capsys.readouterr().out)

    assert [finding["code"] for finding in output["findings"]] == ["quota-too-small"]
    assert output["trail"] == [
        "Job team/job: suspended",
        "Workload team/w: QuotaReserved=False",
        "LocalQueue team/lq: exists",
        "ClusterQueue cq: exists",
        "Pods: none",
    ]


def test_a_job_of_a_type_that_is_not_read_is_known_from_its_pods():
    items = [node(), volcano_queue(capability=4), gang(VOLCANO, pods=2, gpus=4, owner=("TrainJob", "llm"))]
    found = answer(cluster(*items), "trainjobs.trainer.kubeflow.org/llm", "team")

    assert [line.partition(":")[0] for line in found.trail] == ["PodGroup team/g", "Queue q", "Pods"]
    assert (found.trail[-1], [finding.code for finding in found.findings]) == ("Pods: 2 Pending", ["quota-too-small"])


def test_a_broken_node_is_named_only_to_work_that_waits_for_one():
    owned = {"owner": ("ReplicaSet", "web-6d5c7f9b8")}
    assert codes(node(gpus=0), pod(**owned), target="deploy/web") == ["gpus-not-advertised", "no-eligible-node"]
    assert codes(node(gpus=0), node("n2"), pod(on="n2", **owned), target="deploy/web") == []


def test_a_component_that_is_down_is_named_to_work_that_waits():
    assert (
        codes(*QUEUED, deployment("kueue", "registry.k8s.io/kueue/kueue:v0.17.8", available=0))[0] == "component-down"
    )


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(BadInput, match=r"there is no job/jbo in the namespace team.*did you mean 'job'"):
        codes(*QUEUED, target="job/jbo")
