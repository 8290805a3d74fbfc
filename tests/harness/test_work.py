"""Work that is malformed is an error, and what a component cannot express is a skip. Nothing is dropped."""

import pytest

from gpu_conformance import Work, eventually
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import Queue
from gpu_conformance.traffic.expressible import require_for_queue


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"exit_code": (0, None)}, "exit_code must be a whole number"),
        ({"gpus": 0.5}, "gpus must be a whole number"),
        ({"pods": -1}, "pods must be a whole number"),
        ({"more_containers": (1, "2")}, r"more_containers\[1\]"),
        ({"nodes": "gpu-1"}, "nodes takes a tuple"),
        ({"queue": "team"}, "queue takes a Queue"),
        ({"gpus": 0, "share": 0.5}, "gpus must be at least 1"),
        ({"pods": 2, "claims": ("one",)}, "need a claim each"),
    ],
)
def test_malformed_work(fields, cause):
    with pytest.raises(BadInput, match=cause):
        Work(**fields)


@pytest.mark.parametrize(
    ("fields", "error", "cause"),
    [
        ({"kind": "JobSets"}, BadInput, "unknown kind 'JobSets'; did you mean 'jobset'"),
        ({"kind": "job", "leader_gpus": 2}, BadInput, "a job cannot have leader_gpus; these kinds can: pod, jobset"),
        ({"minimum": 1}, BadInput, "minimum is for a gang"),
        ({"pods": 3, "subgroups": 2, "same_domain": "rack"}, BadInput, "must divide its 3 pods evenly"),
        ({"kind": "job", "claims": ("one",)}, BadInput, "cannot have claims; these kinds can: pod"),
        ({"memory": "9999Gi", "share": 0.5}, CannotRun, "counts whole cards"),
        ({"gang": True, "pods": 2}, CannotRun, "needs=Feature.GANG"),
        ({"queue": Queue("q", 1, 1)}, CannotRun, "needs=Feature.QUOTA"),
        ({"same_domain": "rack"}, CannotRun, "needs=Feature.DOMAINS"),
    ],
)
def test_what_the_stock_scheduler_cannot_take(recorded, fields, error, cause):
    with pytest.raises(error, match=cause):
        recorded[0].submit(Work(**fields))


def test_what_other_components_cannot_take():
    with pytest.raises(CannotRun, match="cores"):
        adapters()["kai"].sharing.ask({}, Work(cores=10), 0)
    with pytest.raises(CannotRun, match="cannot have both"):
        adapters()["volcano"].sharing.ask({}, Work(share=0.5, memory=10), 0)
    with pytest.raises(CannotRun, match="RESERVED_QUOTA"):
        require_for_queue(adapters()["kai"](), Queue("q", 2, 2, reserved=1))


@pytest.mark.parametrize(
    ("annotations", "error"),
    [
        (lambda here, there: {"example.com/on": here.node, "example.com/card": here.cards[0].uuid}, ""),
        (lambda here, there: {"example.com/on": there.node}, "example.com/on points to node"),
        (lambda here, there: {"example.com/cards": f"{there.cards[0].uuid},100:"}, "example.com/cards points to node"),
        (lambda here, there: {"gpu-conformance.io/script": None}, "gpu-conformance.io/script is None"),
    ],
    ids=["true", "another node", "a card of another node", "one of ours removed"],
)
def test_any_schedulers_annotations_are_compared_with_the_pod(recorded, annotations, error):
    scheduler, _ = recorded
    here, there = map(scheduler.pool.hardware, scheduler.pool.use(2))
    work, change = scheduler.run(Work(nodes=(here.node,))), annotations(here, there)
    patched = scheduler.scope.cluster.api.patch(work.pods[0], {"metadata": {"annotations": change}})
    eventually(
        scheduler.scope.cluster.condition(
            "it shows", lambda: objects.annotations(work.pods[0]) == objects.annotations(patched)
        )
    )

    if error:
        with pytest.raises(Violated, match=error):
            eventually(work.has_correct_metadata, 0)
    assert bool(work.has_correct_metadata) == (not error)


def test_a_case_that_counts_the_gpus_of_the_whole_cluster_goes_alone_first(recorded):
    pool, went_alone = recorded[0].pool, []
    pool.go_alone = lambda: went_alone.append(True)

    assert pool.gpus and not went_alone
    assert pool.gpus_in_cluster >= pool.gpus and went_alone
