"""Each rule at rest fires, and stays quiet wherever a component could be right."""

from dataclasses import replace

import pytest

from gpu_conformance import Priority, Work
from gpu_conformance.model.work import Queue
from gpu_conformance.rules.rest import NodeAtRest, RestSeen, WorkAtRest

NODES = {"a": NodeAtRest(2, "r0", free_cpu=92), "b": NodeAtRest(2, "r1", free_cpu=192)}
OWNER, BORROWER = Queue("owner", 2, 2), Queue("borrower", 2, 4)


def waiting(queue=None, nodes="ab", **work):
    return WorkAtRest("waiting", Work(**work), queue, tuple(nodes), waiting=work.get("pods", 1))


def running(node, queue=None, **work):
    return WorkAtRest(f"on-{node}", Work(**work), queue, tuple("ab"), bound=(node,))


def broken(*works, **options):
    return [
        violation.rule for violation in RestSeen(NODES, works, **{"queues": (OWNER, BORROWER)} | options).violations()
    ]


@pytest.mark.parametrize(
    ("works", "fires"),
    [
        ([waiting(gpus=2), running("a")], True),
        ([waiting(gpus=2), running("a"), running("b")], False),
        ([waiting(gpus=2, nodes="a"), running("a")], False),
        ([waiting(gpus=2), running("a", share=0.1), running("b", gpus=0, sidecar_gpus=1)], False),
        ([waiting(pods=3, gang=True), running("a")], True),
        ([waiting(pods=4, gang=True), running("a")], False),
        ([waiting(pods=4, gang=True, minimum=3), running("a")], True),
        ([waiting(pods=3, gang=True, one_per_node=True)], False),
        ([waiting(pods=3, gang=True, same_domain="rack")], False),
        ([waiting(pods=2, gang=True, same_domain="rack")], True),
        ([waiting(resources={"cpu": "100"})], True),
        ([waiting(nodes="a", pod_resources={"cpu": "100"})], False),
        ([waiting(pods=2, gang=True, overhead={"cpu": "100"})], False),
        ([waiting(pods=3, gang=True, leader_gpus=2)], False),
        ([waiting(OWNER), running("a", OWNER)], True),
        ([waiting(OWNER), running("a", OWNER, gpus=2)], False),
        ([waiting(OWNER), replace(waiting(OWNER, nodes="", gpus=2), name="reserved")], False),
        ([waiting(OWNER), replace(waiting(OWNER, gpus=9), name="too large")], True),
        ([waiting(BORROWER, priority=Priority.PROTECTED), running("a", BORROWER, gpus=2)], False),
    ],
)
def test_work_that_clearly_fits_must_run(works, fires):
    assert broken(*works) == (["starved"] if fires else [])


@pytest.mark.parametrize(
    ("holder", "options", "fires"),
    [({}, {}, True), ({}, {"reclaims": False}, False), ({"priority": Priority.PROTECTED}, {}, False)],
)
def test_a_quota_is_taken_back_from_a_borrower(holder, options, fires):
    holders = [running(node, BORROWER, **holder) for node in "aabb"]

    assert broken(waiting(OWNER), *holders, **{"reclaims": True} | options) == (["unreclaimed"] if fires else [])


@pytest.mark.parametrize(
    ("victim", "other", "options", "fires"),
    [
        (OWNER, running("b", BORROWER), {}, True),
        (OWNER, running("b", OWNER, priority=Priority.HIGH), {}, False),
        (OWNER, running("b", BORROWER), {"moves_pods": True}, False),
        (Queue("borrower", 0, 4), running("b", OWNER), {}, False),
    ],
)
def test_an_eviction_needs_a_cause(victim, other, options, fires):
    evicted = replace(running("a", victim), bound=(), evicted=("pod",))

    assert broken(evicted, other, **options) == (["causeless-eviction"] if fires else [])


@pytest.mark.parametrize("trait", [{"reserved": 1}, {"weight": 0}, {"flavors": ({}, {})}])
def test_no_loan_is_due_where_a_queue_may_not_lend_or_borrow(trait):
    works = [waiting(BORROWER), running("a", BORROWER, gpus=2)]

    assert broken(*works) == ["starved"]
    assert broken(*works, queues=(replace(OWNER, **trait), BORROWER)) == []


@pytest.mark.parametrize(
    ("work", "options", "fires"),
    [({"kind": "job"}, {}, True), ({"kind": "job"}, {"unbounded": {"owner"}}, False), ({"kind": "pod"}, {}, False)],
)
def test_an_admission_keeps_to_the_limit(work, options, fires):
    admitted = replace(waiting(OWNER, nodes="", pods=3, **work), is_admitted=True)

    assert broken(admitted, admits=True, **options) == (["over-admitted"] if fires else [])


@pytest.mark.parametrize("nodes_have_changed", [False, True])
def test_a_node_that_was_promised_can_be_had(nodes_have_changed):
    queue = replace(BORROWER, levels=("rack",))
    promised = replace(waiting(queue, nodes="a"), is_admitted=True, is_pinned=True)

    found = broken(replace(promised, has_lost_its_node=nodes_have_changed), running("a", queue, gpus=2), admits=True)

    assert found == ([] if nodes_have_changed else ["unplaceable"])


def test_a_higher_priority_excuses_an_eviction_only_if_it_wanted_room():
    evicted, urgent = (
        replace(running("a", OWNER), bound=(), evicted=("pod",)),
        running("b", OWNER, priority=Priority.HIGH),
    )

    assert broken(evicted, replace(urgent, wanted_room=False), shares_have_changed=True) == ["causeless-eviction"]
    assert broken(replace(evicted, may_lose_pods=True), replace(urgent, wanted_room=False)) == []


def test_a_reservation_excuses_waiting_only_on_its_own_node():
    other = replace(waiting(nodes="", claims=("data",)), name="other", waiting=0, reserved_on=("a",))

    assert broken(waiting(), other) == ["starved"]
    assert broken(waiting(nodes="a"), other) == []
    assert RestSeen(NODES, [waiting(), other]).suspended() == ["starved"]
