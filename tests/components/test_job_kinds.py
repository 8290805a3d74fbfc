"""What each scheduler is told of a job. A field that one cannot express skips the case, and is never dropped."""

import pytest

from gpu_conformance import Work
from gpu_conformance.adapter.config import Config
from gpu_conformance.adapter.registry import adapters, controllers
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.errors import CannotRun
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.model.work import CaseContext, Queue, Submission

CONTEXT, QUEUE = CaseContext("gc", "team", {}, NVIDIA), Queue("research", 8, 8, levels=("block", "rack"))
SCHEDULERS = ("kueue", "kai", "volcano")


def render(name, **work):
    component, work = adapters()[name](), Work(**{"pods": 3, "gang": True} | work)
    component.version = component.versions[0]
    spec = {"containers": [{"name": "main", "resources": {"limits": {NVIDIA: str(work.gpus)}}}]}
    submission = Submission(
        "train", CONTEXT, work, QUEUE, {"metadata": {"labels": {}, "annotations": {}}, "spec": spec}
    )
    component.configure_pod(submission)
    return component.gang_manifests(submission)


@pytest.mark.parametrize("name", SCHEDULERS)
@pytest.mark.parametrize("kind", ["pod", "jobset", "lws", "ray", "mpi"])
def test_the_leader_has_its_own_size(name, kind):
    made = render(name, kind=kind, leader_gpus=1, gpus=2)

    assert [objects.pod_request(template, NVIDIA) for template in given.templates(made)][:2] == [1, 2]


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("jobset", ("spec", "queue")),
        ("lws", ("metadata", "annotations", "scheduling.volcano.sh/queue-name")),
        ("ray", ("metadata", "labels", "volcano.sh/queue-name")),
        ("mpi", ("spec", "runPolicy", "schedulingPolicy", "queue")),
    ],
)
def test_volcanos_queue_is_named_where_the_maker_of_the_pod_group_reads_it(kind, path):
    assert objects.dig(render("volcano", kind=kind)[0], *path) == "research"


@pytest.mark.parametrize(("level", "tier"), [("rack", 1), ("block", 2)])
def test_a_level_is_one_of_volcanos_tiers(level, tier):
    (job,) = render("volcano", kind="native", same_domain=level)

    assert job["spec"]["networkTopology"] == {"mode": "hard", "highestTierAllowed": tier}


def test_volcanos_hyper_nodes_come_after_their_members():
    made = adapters()["volcano"]().domain_manifests(CONTEXT, {"n1": ("x", "a"), "n2": ("x", "b"), "n3": ("x", "b")})

    members = [[member["selector"]["exactMatch"]["name"] for member in node["spec"]["members"]] for node in made]
    assert list(map(objects.name, made)) == ["gc-x-a", "gc-x-b", "gc-x"]
    assert members == [["n1"], ["n2", "n3"], ["gc-x-a", "gc-x-b"]]


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("volcano", {"kind": "lws", "same_domain": "rack"}),
        ("volcano", {"kind": "native", "completions": 5}),
        ("volcano", {"same_domain": "zone"}),
        ("kai", {"kind": "jobset", "same_domain": "rack", "subgroups": 3}),
        ("kueue", {"kind": "mpi", "suspended": True}),
    ],
)
def test_what_cannot_be_expressed(name, work):
    with pytest.raises(CannotRun):
        render(name, **work)


@pytest.mark.parametrize(
    ("name", "setting", "suited"),
    [
        ("jobset", "", {"kueue", "kai", "volcano"}),
        ("kuberay", "", {"kueue", "kai"}),
        ("kuberay", "kai-scheduler", {"kai"}),
        ("mpi-operator", "volcano", {"volcano"}),
    ],
)
def test_which_schedulers_a_controller_is_set_up_for(name, setting, suited):
    controller = controllers()[name]()
    controller.config = Config({"gangScheduler": setting})

    assert {name for name in SCHEDULERS if controller.suits(adapters()[name]())} == suited
