"""Each rule fires, and stays quiet on a near miss."""

import math

import pytest

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import NODE, POD
from gpu_conformance.invariants import rules
from gpu_conformance.workloads.work import Share

EIGHT = NODE.new("gpu-1", status={"allocatable": {objects.GPU: "8"}})


def container(gpus, **fields):
    return {"name": "main", "resources": {"limits": {objects.GPU: str(gpus)}}, **fields}


def pod(name, gpus=1, *, node="gpu-1", phase="Running", terminating=False, init=(), notes=None):
    spec = {"nodeName": node, "containers": [container(gpus)], "initContainers": list(init)}
    made = POD.new(name, "team", annotations=notes or {}, spec=spec, status={"phase": phase})
    made["metadata"] |= {"deletionTimestamp": "2026-01-01T00:00:00Z"} if terminating else {}
    return made


def unbound(name):
    return pod(name, node="", phase="Pending")


def test_an_overcommitted_node_names_its_holders():
    faults = rules.overcommitted_node(EIGHT, [pod("a", 5), pod("b", 4), pod("no-gpu", 0)])

    assert faults == ["node gpu-1 has 8 GPUs, and its pods hold 9 (a: 5, b: 4)"]


@pytest.mark.parametrize(
    ("other", "fires"),
    [
        pytest.param(pod("b", 3), False, id="exact fit"),
        pytest.param(pod("b", 4, phase="Pending"), True, id="bound and not started"),
        pytest.param(pod("b", 4, terminating=True), True, id="terminating"),
        pytest.param(pod("b", 4, phase="Succeeded"), False, id="succeeded"),
        pytest.param(pod("b", 4, phase="Failed"), False, id="failed"),
        pytest.param(pod("b", 3, init=[container(3)]), False, id="init container reuses"),
        pytest.param(pod("b", 1, init=[container(4)]), True, id="init container is larger"),
        pytest.param(pod("b", 3, init=[container(1, restartPolicy="Always")]), True, id="sidecar adds"),
        pytest.param(pod("b", 2**62), True, id="huge"),
    ],
)
def test_what_counts_beside_five_of_eight_gpus(other, fires):
    assert bool(rules.overcommitted_node(EIGHT, [pod("a", 5), other])) == fires


def cards_fault(first, second, **state):
    held = {"a": first, "b": second}
    return rules.overcommitted_cards(EIGHT, [pod("a"), pod("b", **state)], lambda each, _: held[objects.name(each)])


@pytest.mark.parametrize(
    ("second", "state", "words"),
    [
        (Share(0.41), {}, "memory, pods hold 1.01 (a: 0.6, b: 0.41)"),
        (Share(0.1, 0.51), {}, "cores, pods hold 1.01 (a: 0.5, b: 0.51)"),
        (Share(0.5), {"terminating": True}, "memory, pods hold 1.1 (a: 0.6, b: 0.5)"),
        (Share(math.nan), {}, "memory, pods hold nan (a: 0.6, b: nan)"),
    ],
)
def test_an_overcommitted_card(second, state, words):
    faults = cards_fault({"x": Share(0.6, 0.5)}, {"x": second}, **state)

    assert faults == [f"card x of node gpu-1 is over-committed: of its {words}"]


@pytest.mark.parametrize(
    ("second", "state"),
    [
        pytest.param({"x": Share(0.4, 0.5)}, {}, id="exactly full"),
        pytest.param({"x": Share(0.4 + 1e-9)}, {}, id="rounding"),
        pytest.param({"y": Share(1, 1)}, {}, id="another card"),
        pytest.param({"x": Share(1, 1)}, {"phase": "Succeeded"}, id="ended"),
    ],
)
def test_a_card_that_is_not_overcommitted(second, state):
    assert cards_fault({"x": Share(0.6, 0.5)}, second, **state) == []


def test_a_queue_may_reach_its_limit_and_not_pass_it():
    assert rules.over_limit("q", 0.3, {"a": 0.1, "b": 0.2}) == []
    assert rules.over_limit("q", 0.3, {"a": 0.1, "b": 0.21}) == [
        "queue q has a limit of 0.3 GPUs, and its pods hold 0.31 (a: 0.1, b: 0.21)"
    ]


@pytest.mark.parametrize(
    ("pods", "fires"),
    [
        pytest.param([pod("a"), unbound("b")], True, id="one waits"),
        pytest.param([pod("a")], True, id="one is missing"),
        pytest.param([pod("a"), pod("b", terminating=True)], True, id="one was evicted"),
        pytest.param([pod("a"), pod("b")], False, id="whole"),
        pytest.param([unbound("a"), unbound("b")], False, id="none bound"),
        pytest.param([pod("a"), pod("b", phase="Succeeded")], False, id="one has ended"),
        pytest.param([pod("a", terminating=True), unbound("b")], False, id="on its way out"),
        pytest.param([pod("a", phase="Failed"), unbound("b")], False, id="holds nothing"),
    ],
)
def test_a_gang_of_two(pods, fires):
    faults = rules.part_bound("g", 2, pods)

    assert [fault.partition(":")[0] for fault in faults] == ["gang g is left with 1 of 2 pods bound"] * fires


@pytest.mark.parametrize("key", ["hami.io/vgpu-node", "volcano.sh/vgpu-node"])
def test_an_annotation_must_name_the_node_once_the_pod_is_bound(key):
    assert rules.misplaced(pod("a", notes={key: "gpu-2"})) == [
        f"pod a is on gpu-1, and its annotation {key} says gpu-2"
    ]
    assert rules.misplaced(pod("a", notes={key: "gpu-1"})) == []
    assert rules.misplaced(pod("a", notes={key: "gpu-2"}, node="")) == []
    assert rules.misplaced(pod("a")) == []


def test_a_few_replacements_are_not_a_loop():
    assert rules.churning("job", 2, 10) == []
    assert "wants 2 pods and has had 11" in rules.churning("job", 2, 11)[0]


@pytest.mark.parametrize("key", ["containerStatuses", "initContainerStatuses"])
def test_only_a_new_restart_counts(key):
    once, twice = (pod("scheduler") | {"status": {key: [{"name": "main", "restartCount": n}]}} for n in (1, 2))

    assert rules.restarted(once, once) == []
    assert "Pod team/scheduler restarted unasked" in rules.restarted(once, twice)[0]


def test_a_recovered_panic_is_found_in_a_log():
    panic = '{"level":"error","msg":"Observed a panic","controller":"upgrade-controller"}'

    assert rules.panics(f"starting\n{panic}\ncarrying on\n") == [panic]
    assert rules.panics('starting with recoverPanic=true\n{"level":"error","msg":"Reconciler error"}\n') == []
