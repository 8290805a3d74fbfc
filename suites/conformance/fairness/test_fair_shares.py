"""Once scheduling settles, each queue has its documented fair share, and evictions have stopped."""

import pytest

from gpu_conformance import Ability, Feature, consistently, eventually

KAI_FAIRNESS = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/fairness/README.md"
KUEUE_API = "https://pkg.go.dev/sigs.k8s.io/kueue/apis/kueue/v1beta2#FairSharing"

WEIGHTS = (Feature.QUEUE_WEIGHTS, Ability.OWN_CLUSTER, Ability.FAKE_NODES)
NESTED = (*WEIGHTS, Feature.NESTED_WEIGHTS)


def settles_at_fair_shares(shares, *demands):
    for queue, gpus in demands:
        shares.demand(queue, gpus)
    eventually(shares.are_fair)
    consistently(shares.are_fair & shares.keep_their_pods(), windows=3)


@pytest.mark.check("FAIR-001", needs=WEIGHTS, source=f"{KAI_FAIRNESS}#fair-share-algorithm")
def test_weights(scheduler, pool, shares):
    """Queues that all want more MUST get shares by their weights, also where those do not divide the GPUs evenly."""
    pool.reshape(8)
    light, heavy = shares.queue(weight=1), shares.queue(weight=2)

    settles_at_fair_shares(shares, (light, 8), (heavy, 8))


@pytest.mark.check("FAIR-002", needs=WEIGHTS, source=f"{KAI_FAIRNESS}#fair-share-algorithm")
def test_unused_share(scheduler, pool, shares):
    """The part of its share that a queue does not use MUST go to the others, by their weights."""
    pool.reshape(8)
    small, light, heavy = shares.queue(weight=8), shares.queue(weight=1), shares.queue(weight=2)

    settles_at_fair_shares(shares, (small, 2), (light, 6), (heavy, 6))


@pytest.mark.check("FAIR-003", needs=WEIGHTS, source=f"{KAI_FAIRNESS}#reclaim-resources")
def test_new_queue(scheduler, pool, shares):
    """A new queue MUST get its share, only from queues that exceed theirs, and with no needless eviction."""
    pool.reshape(8)
    small, large, late = (shares.queue(weight=1) for _ in range(3))
    settles_at_fair_shares(shares, (small, 2), (large, 6))
    before = shares.running()

    settles_at_fair_shares(shares, (late, 6))

    assert shares.running(small, large) <= before, "a pod was evicted, and another of its queue took its place"


@pytest.mark.check("FAIR-004", needs=NESTED, source=KUEUE_API)
def test_weight_zero(scheduler, pool, shares):
    """A queue of weight 0 MUST get only what no other queue wants."""
    pool.reshape(4)
    last, other = shares.queue(weight=0), shares.queue(weight=1)
    settles_at_fair_shares(shares, (last, 4))

    settles_at_fair_shares(shares, (other, 3))


@pytest.mark.check("FAIR-005", needs=NESTED, source=f"{KAI_FAIRNESS}#fair-share-algorithm")
def test_quota_before_weight(scheduler, pool, shares):
    """Each queue MUST get its quota first, and only the rest MUST be divided by weight."""
    pool.reshape(8)
    owner, heavy = shares.queue(weight=1, quota=4), shares.queue(weight=3)

    settles_at_fair_shares(shares, (heavy, 8), (owner, 8))


@pytest.mark.check("FAIR-006", needs=NESTED, source=f"{KAI_FAIRNESS}#fair-share-algorithm")
def test_hierarchy(scheduler, pool, shares):
    """In a tree, a parent's share MUST NOT depend on how many children it has, and they MUST divide that share."""
    pool.reshape(8)
    one, other = shares.queue(weight=1, is_parent=True), shares.queue(weight=1, is_parent=True)
    children = [shares.queue(weight, parent=parent) for weight, parent in ((1, one), (3, one), (1, other))]

    settles_at_fair_shares(shares, *((child, 6) for child in children))
