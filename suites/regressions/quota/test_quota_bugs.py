"""Reproductions of upstream bugs in quota and reclaim."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

# On a shared cluster, the victim could be someone else's pod.
BORROW = (Feature.QUOTA, Ability.OWN_CLUSTER)
RESHAPED = (*BORROW, Feature.RECLAIM, Ability.FAKE_NODES)


@pytest.mark.check("QUOTA-011", level="SHOULD", needs=(Feature.QUEUE_TREES, Ability.OWN_CLUSTER))
def test_tree_that_only_borrows(scheduler):
    """A tree of queues that owns no GPUs SHOULD NOT keep another queue's work from running.

    Reproduces VOLCANO-ZERO-PARENT.
    """
    scheduler.queue(quota=0, limit=2, parent=scheduler.queue(quota=0, limit=2, is_parent=True))

    eventually(scheduler.submit(Work(queue=scheduler.queue(quota=2))).is_running)


@pytest.mark.check("RECLAIM-004", level="SHOULD", profile="preemption", needs=(*RESHAPED, Feature.PLACEMENT))
def test_reclaim_uses_idle_gpus_first(scheduler, pool):
    """Reclaim SHOULD count a node's idle GPUs, and evict on one node only.

    Reproduces VOLCANO-RECLAIMS-TOO-MUCH.
    """
    pool.reshape(8, 8, 8)
    owner, kept, lent = scheduler.queue(quota=11), scheduler.queue(quota=12), scheduler.queue(quota=1, limit=6)
    protected = [work.stays_as_it_is() for work in scheduler.fill(leave=4, queue=kept)]
    borrowers = {work.nodes[0]: work.stays_as_it_is() for work in scheduler.fill(leave=6, queue=lent, name="borrower")}

    claimant = scheduler.run(Work(gpus=4, queue=owner))

    del borrowers[claimant.nodes[0]]
    for untouched in [*protected, *borrowers.values()]:
        consistently(untouched, windows=1 / 5)


@pytest.mark.check("RECLAIM-005", profile="preemption", needs=(*RESHAPED, Feature.QUEUE_PRIORITY))
def test_reclaim_inside_a_tree(scheduler, pool):
    """A queue deep in a tree MUST get its quota back from a sibling, whatever a protected cousin holds.

    Reproduces KAI-RECLAIM-IN-TREE.
    """
    pool.reshape(2, 2, 3)
    root = scheduler.queue(quota=10, is_parent=True, is_parentless=True)
    org = scheduler.queue(quota=6, limit=10, parent=root, is_parent=True, priority=110)
    owner = scheduler.queue(quota=4, limit=10, parent=org, priority=75)
    batch = scheduler.queue(quota=0, limit=10, parent=org, priority=25)
    cousin = scheduler.queue(quota=4, limit=10, parent=root, priority=100)
    untouched = scheduler.run(Work(gpus=2, queue=cousin)).stays_as_it_is()
    scheduler.run(Work(pods=2, gpus=2, queue=batch))

    scheduler.run(Work(gpus=2, queue=owner))

    consistently(untouched)


@pytest.mark.check("RECLAIM-008", level="SHOULD", profile="preemption", needs=RESHAPED)
def test_reclaim_behind_work_that_is_too_large(scheduler, pool):
    """A queue SHOULD get its own quota back, although work that exceeds that quota has waited longer in it.

    Reproduces KAI-RECLAIM-BEHIND-LARGE.
    """
    pool.reshape(2)
    owner = scheduler.queue(quota=1)
    scheduler.run(Work(pods=2, queue=scheduler.queue(quota=1, limit=2)))
    scheduler.expect_refused(Work(gpus=2, queue=owner))

    scheduler.run(Work(queue=owner, name="claimant"))
