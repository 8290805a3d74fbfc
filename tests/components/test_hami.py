"""In `healthy-busy`, h0 to h2 each hold 60000 MiB and 30% of the cores of both cards of a node, and h3 waits.

In `hami-metrics`, quarter2-0 has a quarter of the first card. The init and main containers of init1-0 have the second.
"""

import pytest

from gpu_conformance.adapter.registry import devices
from gpu_conformance.components.hami.adapter import Hami
from gpu_conformance.components.hami.devices import (
    ALLOCATED,
    ASSIGNED_NODE,
    BIND_PHASE,
    REGISTER,
    SHARES,
    TO_ALLOCATE,
    amounts,
    cards_of,
)
from gpu_conformance.components.hami.usage import GaugesSeen
from gpu_conformance.devices.scheme import Share
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE, POD
from gpu_conformance.model.work import CaseContext, Submission, Work
from gpu_conformance.rules import invariants

SUBMISSION = Submission("h", CaseContext("gc", "hm", {}, NVIDIA), Work(gpus=2, memory=60000, cores=30), None, {})
CARD_MIB = 81559


def usage_errors(cluster):
    seen = GaugesSeen("\n".join(cluster.metrics), cluster.items(NODE), cluster.items(POD))
    return [violation.message for violation in seen.violations()]


def overcommitted(node, *pods):
    return [
        violation.message
        for violation in invariants.overcommitted_cards(node, invariants.held_on(node, pods, devices()))
    ]


def forge(pod, key, old, new):
    notes = objects.annotations(pod)
    assert old in notes[key]
    notes[key] = notes[key].replace(old, new, 1)


def test_a_waiting_pod_is_refused_in_hamis_words(recording):
    cluster = recording()

    assert "CardInsufficientMemory" in Hami().refusal(cluster, SUBMISSION, [cluster.pod("h3")])
    assert Hami().refusal(cluster, SUBMISSION, [cluster.pod("h0")]) == ""


def test_a_pod_that_nobody_has_looked_at_is_not_refused(recording):
    cluster = recording()
    del cluster.pod("h3")["status"]["conditions"]

    assert Hami().refusal(cluster, SUBMISSION, [cluster.pod("h3")]) == ""


@pytest.mark.parametrize("name", ["h0", "h1", "h2"])
def test_a_running_pod_is_described_truly(recording, name):
    cluster = recording()

    assert Hami().metadata_errors(cluster, SUBMISSION, cluster.pod(name)) == []


@pytest.mark.parametrize(
    ("key", "old", "new", "words"),
    [
        (ASSIGNED_NODE, "hami-3", "hami-1", "vgpu-node is 'hami-1', not 'hami-3'"),
        (BIND_PHASE, "success", "allocating", "bind-phase is 'allocating'"),
        (TO_ALLOCATE, ";", "GPU-a,NVIDIA,60000,30:;", "what is left of"),
        (ALLOCATED, ",60000,", ",59999,", "is 59999, not 60000"),
        (ALLOCATED, ",30:", ",31:", "is 31, not 30"),
    ],
)
def test_a_forged_annotation_is_caught(recording, key, old, new, words):
    cluster = recording()
    forge(cluster.pod("h0"), key, old, new)

    (fault,) = Hami().metadata_errors(cluster, SUBMISSION, cluster.pod("h0"))

    assert words in fault


def test_one_card_given_as_two_is_caught(recording):
    cluster = recording()
    pod = cluster.pod("h0")
    forge(pod, ALLOCATED, *amounts(pod))

    assert Hami().metadata_errors(cluster, SUBMISSION, pod) == [
        "the count of distinct cards by container is [1], not [2]"
    ]


def test_the_cores_that_the_real_release_altered_are_caught(recording):
    cluster = recording("hami-cores-120")

    (fault,) = Hami().metadata_errors(cluster, SUBMISSION, cluster.pod("cores"))

    assert fault.endswith("is 100, not 120")


def test_shares_are_parts_of_the_nodes_cards(recording):
    cluster = recording()
    pod = cluster.pod("h0")
    node = cluster.node_of(pod)

    assert SHARES.holding(pod, node).shares == {card.uuid: Share(60000 / CARD_MIB, 0.3) for card in cards_of(node)}
    assert devices().gpus(pod, node) == 2 * 60000 / CARD_MIB


def test_a_second_pod_on_the_same_cards_overcommits_them(recording):
    cluster = recording()
    holder, rogue = cluster.pod("h0"), cluster.pod("h3")
    node = cluster.node_of(holder)
    assert overcommitted(node, holder, rogue) == []

    rogue["spec"]["nodeName"], rogue["metadata"]["annotations"] = objects.name(node), objects.annotations(holder)

    faults = overcommitted(node, holder, rogue)
    assert ["of its memory" in fault for fault in faults] == [True, True]


def test_a_node_offers_its_healthy_cards_and_not_the_multiple_that_it_advertises(recording):
    node = recording().get(NODE, "hami-1")
    assert (objects.allocatable(node, NVIDIA), devices().offer(node).gpus, SHARES.offer(node).memory) == (
        20,
        2,
        CARD_MIB,
    )

    forge(node, REGISTER, '"health": true', '"health": false')

    assert SHARES.offer(node).gpus == 1


@pytest.mark.parametrize("name", ["init1-0", "quarter2-0"])
def test_a_whole_card_and_a_percentage_are_described_truly(recording, name):
    cluster = recording("hami-metrics")

    assert Hami().metadata_errors(cluster, SUBMISSION, cluster.pod(name)) == []


def test_an_init_container_may_have_the_main_containers_card_and_a_sidecar_may_not(recording):
    cluster = recording("hami-metrics")
    pod = cluster.pod("init1-0")
    assert list(SHARES.holding(pod, cluster.node_of(pod)).shares.values()) == [Share(1, 1)]

    pod["spec"]["initContainers"][0]["restartPolicy"] = "Always"

    assert "is over-committed" in overcommitted(cluster.node_of(pod), pod)[0]


def test_the_real_gauges_agree_with_the_annotations(recording):
    assert usage_errors(recording("hami-metrics")) == []


@pytest.mark.parametrize(
    ("gauge", "unit", "words"),
    [
        ("hami_gpu_memory_limit_bytes", 2**20, "say 81560 MiB in all; the annotations say 81559"),
        ("hami_gpu_memory_allocated_bytes", 2**20, "say 20390 MiB in use; the annotations say 20389"),
        ("hami_gpu_core_allocated_ratio", 1, "say 11 percent of cores in use; the annotations say 10"),
        ("hami_gpu_shared_count", 1, "say 2 sharers; the annotations say 1"),
    ],
)
def test_a_gauge_that_is_off_by_one_is_caught(recording, gauge, unit, words):
    cluster = recording("hami-metrics")
    index = next(index for index, line in enumerate(cluster.metrics) if line.startswith(gauge))
    sample, _, value = cluster.metrics[index].rpartition(" ")
    cluster.metrics[index] = f"{sample} {float(value) + unit}"

    (card,) = amounts(cluster.pod("quarter2-0"))
    assert usage_errors(cluster) == [f"card {card} of hami-1: the metrics {words}"]


def test_gauges_that_still_count_an_ended_pod_are_caught(recording):
    cluster = recording("hami-metrics")
    cluster.pod("quarter2-0")["status"]["phase"] = "Succeeded"

    assert [fault.endswith("the annotations say 0") for fault in usage_errors(cluster)] == [True] * 3


def test_no_gauges_at_all_do_not_pass(recording):
    cluster = recording("hami-metrics")
    cluster.metrics = []

    assert ["the metrics say 0 " in fault for fault in usage_errors(cluster)] == [True] * 8


def test_a_card_of_another_node_is_a_misstatement(recording):
    cluster = recording()
    pod = cluster.pod("h0")
    forge(pod, ALLOCATED, next(iter(amounts(pod))), "GPU-elsewhere")

    assert "names GPU-elsewhere, which is not a card of node" in "".join(
        Hami().metadata_errors(cluster, SUBMISSION, pod)
    )


def test_the_register_of_older_releases_is_read_too():
    node = NODE.new("n", annotations={REGISTER: "GPU-a,10,16384,100,T4,0,true:GPU-b,10,16384,100,T4,0,false:"})
    node["status"] = {"allocatable": {NVIDIA: "20"}}

    assert (SHARES.offer(node).gpus, SHARES.offer(node).memory) == (1, 16384)


def test_a_running_pod_whose_bind_is_said_to_be_under_way_is_a_status_error(recording):
    cluster = recording()
    pods = [cluster.pod("h0"), cluster.pod("h3")]
    assert Hami().status_errors(cluster, SUBMISSION, pods) == []

    forge(pods[0], BIND_PHASE, "success", "allocating")

    assert ["says allocating" in error for error in Hami().status_errors(cluster, SUBMISSION, pods)] == [True]


@pytest.mark.parametrize(("is_starting", "cards"), [(True, ["GPU-a"]), (False, [])])
def test_a_card_that_only_an_init_container_has_is_free_once_the_pod_runs(is_starting, cards):
    spec = {"initContainers": [{"resources": {"limits": {"nvidia.com/gpu": "1"}}}], "containers": [{"name": "main"}]}
    pod = POD.new("train", annotations={"hami.io/vgpu-devices-allocated": "GPU-a,NVIDIA,81559,100:;"}, spec=spec)

    assert list(amounts(pod, is_starting=is_starting)) == cards
