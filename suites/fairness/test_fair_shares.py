"""At rest, each queue has the share that the scheduler's documented rule gives it, and evictions have stopped."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

WEIGHTS = (Feature.QUEUE_WEIGHTS, Ability.OWN_CLUSTER, Ability.FAKE_NODES)
NESTED = (*WEIGHTS, Feature.NESTED_WEIGHTS)


def comes_to_rest(shares, *demands):
    for queue, gpus in demands:
        shares.demand(queue, gpus)
    eventually(shares.are_fair)
    consistently(shares.are_fair & shares.keep_their_pods(), windows=3)


@pytest.mark.check("FAIR-001", level="MUST", needs=WEIGHTS)
def test_weights(scheduler, pool, shares):
    """Queues that all want more MUST get shares by their weights, also where those do not divide the GPUs evenly."""
    pool.reshape(8)
    light, heavy = shares.queue(weight=1), shares.queue(weight=2)

    comes_to_rest(shares, (light, 8), (heavy, 8))


@pytest.mark.check("FAIR-002", level="MUST", needs=WEIGHTS)
def test_unwanted_share(scheduler, pool, shares):
    """What a queue does not want of its share MUST go to the others, by their weights."""
    pool.reshape(8)
    modest, light, heavy = shares.queue(weight=8), shares.queue(weight=1), shares.queue(weight=2)

    comes_to_rest(shares, (modest, 2), (light, 6), (heavy, 6))


@pytest.mark.check("FAIR-003", level="MUST", needs=WEIGHTS)
def test_newcomer(scheduler, pool, shares):
    """A newcomer MUST get its share, at the cost only of queues that have more than theirs, and of no pod in vain."""
    pool.reshape(8)
    modest, greedy, late = (shares.queue(weight=1) for _ in range(3))
    comes_to_rest(shares, (modest, 2), (greedy, 6))
    before = shares.running()

    comes_to_rest(shares, (late, 6))

    assert shares.running(modest, greedy) <= before, "a pod was evicted, and another of its queue took its place"


@pytest.mark.check("FAIR-004", level="MUST", needs=NESTED)
def test_weight_zero(scheduler, pool, shares):
    """A queue of weight 0 MUST get only what no other queue wants."""
    pool.reshape(4)
    last, other = shares.queue(weight=0), shares.queue(weight=1)
    comes_to_rest(shares, (last, 4))

    comes_to_rest(shares, (other, 3))


@pytest.mark.check("FAIR-005", level="MUST", needs=NESTED)
def test_quota_before_weight(scheduler, pool, shares):
    """Each queue MUST get its quota first, and only the rest MUST be divided by weight."""
    pool.reshape(8)
    owner, heavy = shares.queue(weight=1, quota=4), shares.queue(weight=3)

    comes_to_rest(shares, (heavy, 8), (owner, 8))


@pytest.mark.check("FAIR-006", level="MUST", needs=NESTED)
def test_hierarchy(scheduler, pool, shares):
    """In a tree, each parent MUST get its share whatever number of children it has, and they MUST divide that."""
    pool.reshape(8)
    one, other = shares.queue(weight=1, is_parent=True), shares.queue(weight=1, is_parent=True)
    children = [shares.queue(weight, parent=parent) for weight, parent in ((1, one), (3, one), (1, other))]

    comes_to_rest(shares, *((child, 6) for child in children))


@pytest.mark.check("FAIR-007", level="MUST", needs=NESTED, configurations="admission-fair-sharing")
def test_weight_zero_is_admitted_last(scheduler):
    """Of teams that share a queue, one of weight 0 MUST be admitted last, although it has waited longest."""
    common = scheduler.queue(quota=1)
    last, usual = (scheduler.queue(quota=1, parent=common, weight=weight) for weight in (0, 1))
    holder = scheduler.run(Work(queue=usual))
    early, late = scheduler.submit(Work(queue=last)), scheduler.submit(Work(queue=usual))
    eventually(early.is_refused | late.is_refused)
    consistently(early.is_unassigned & late.is_unassigned, windows=2)

    holder.delete()

    eventually(early.is_running | late.is_running)
    assert late.running, "the team of weight 0 went first"
