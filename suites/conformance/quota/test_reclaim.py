"""Borrowing, reclaim and preemption happen when they are due, and evict no more than they need."""

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

CLUSTER_QUEUE = "https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/"
KAI_SCHEDULING = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/scheduling-deep-dive/README.md"
PREEMPTION = "https://kubernetes.io/docs/concepts/scheduling-eviction/pod-priority-preemption/"

# On a shared cluster, the victim could be someone else's pod.
BORROW = (Feature.QUOTA, Ability.OWN_CLUSTER)
RESHAPED = (*BORROW, Feature.RECLAIM, Ability.FAKE_NODES)
PREEMPT = (Feature.PREEMPTION, Ability.OWN_CLUSTER)


@pytest.mark.check("RECLAIM-001", needs=BORROW, source=f"{CLUSTER_QUEUE}#borrowinglimit")
def test_borrowing(scheduler, pool):
    """A queue MUST be able to borrow idle GPUs, up to its limit and no further."""
    pool.require(gpus=4)
    scheduler.queue(quota=3)
    borrower = scheduler.submit(Work(pods=4, queue=scheduler.queue(quota=1, limit=3)))

    eventually(borrower.runs(3) & borrower.is_refused)
    consistently(borrower.runs(3))


@pytest.mark.check(
    "RECLAIM-002",
    profile="preemption",
    needs=RESHAPED,
    source=f"{KAI_SCHEDULING}#reclaim-recovering-resources-between-queues",
)
def test_owner_reclaims_what_it_needs(scheduler, pool):
    """A queue MUST get its own quota back from a borrower, and MUST evict no more than it needs."""
    pool.reshape(4)
    owner = scheduler.queue(quota=3)
    borrower = scheduler.run(Work(pods=4, queue=scheduler.queue(quota=1, limit=4)))

    claimant = scheduler.run(Work(gpus=2, queue=owner))

    eventually(borrower.runs(2))
    consistently(borrower.runs(2) & claimant.stays_as_it_is())


@pytest.mark.check(
    "RECLAIM-003", profile="preemption", needs=RESHAPED, source=f"{KAI_SCHEDULING}#the-quota-protection-guarantee"
)
def test_no_reclaim_within_quota(scheduler, pool):
    """Work that is within its queue's quota MUST NOT be evicted for a queue that wants to borrow."""
    pool.reshape(2)
    borrowing = scheduler.queue(quota=1, limit=2)
    settled = scheduler.run(Work(queue=scheduler.queue(quota=1)))
    scheduler.run(Work(queue=borrowing))

    extra = scheduler.expect_refused(Work(queue=borrowing))
    consistently(settled.stays_as_it_is())

    settled.delete()
    eventually(extra.is_running)


@pytest.mark.check(
    "RECLAIM-006",
    profile="preemption",
    needs=RESHAPED,
    source=f"{KAI_SCHEDULING}#reclaim-recovering-resources-between-queues",
)
def test_reclaim_across_levels(scheduler, pool):
    """A queue inside a tree MUST get its quota back from a queue at the top."""
    pool.reshape(1)
    owner = scheduler.queue(quota=1, parent=scheduler.queue(quota=1, is_parent=True, is_parentless=True))
    borrower = scheduler.run(Work(queue=scheduler.queue(quota=0, limit=1, is_parentless=True)))

    scheduler.run(Work(queue=owner))

    eventually(borrower.holds_no_gpus)


@pytest.mark.check("RECLAIM-007", needs=(*RESHAPED, Feature.RESERVED_QUOTA), source=f"{CLUSTER_QUEUE}#lendinglimit")
def test_reserved_minimum_is_not_lent(scheduler, pool):
    """The part of a quota that is reserved MUST NOT be lent, although it is idle."""
    pool.reshape(4)
    everything = pool.gpus_in_cluster  # a scheduler may reserve out of the whole cluster
    owner = scheduler.queue(quota=everything - 1, reserved=everything - 2)
    borrower = scheduler.submit(Work(pods=3, queue=scheduler.queue(quota=1, limit=4)))
    eventually(borrower.runs(2) & borrower.is_refused)
    consistently(borrower.runs(2))

    scheduler.run(Work(gpus=2, queue=owner))

    eventually(borrower.runs(2))


@pytest.mark.check(
    "PREEMPT-001", profile="preemption", needs=(*PREEMPT, Ability.FAKE_NODES), source=f"{PREEMPTION}#preemption"
)
def test_higher_priority_preempts(scheduler, pool):
    """Work of higher priority MUST preempt lower work in its queue, and no more of it than it needs."""
    pool.reshape(4)
    low = scheduler.run(Work(pods=4, priority=Priority.LOW))

    high = scheduler.run(Work(gpus=2, priority=Priority.HIGH))

    eventually(low.runs(2))
    consistently(low.runs(2) & high.stays_as_it_is())


@pytest.mark.check("PREEMPT-002", profile="preemption", needs=PREEMPT, source=f"{PREEMPTION}#preemption")
def test_lower_priority_does_not_preempt(scheduler, pool):
    """Work MUST NOT preempt work of the same or higher priority."""
    pool.use(1)
    (holder,) = scheduler.fill(priority=Priority.HIGH)

    scheduler.expect_refused(Work(priority=Priority.LOW))
    equal = scheduler.expect_refused(Work(priority=Priority.HIGH))
    consistently(holder.stays_as_it_is())

    holder.delete()
    eventually(equal.is_running)


@pytest.mark.check(
    "PREEMPT-003", profile="preemption", needs=(*PREEMPT, Ability.FAKE_NODES), source=f"{PREEMPTION}#preemption"
)
def test_no_needless_eviction(scheduler, pool):
    """A scheduler MUST NOT evict pods for work that still would not fit."""
    pool.reshape(2)
    peer = scheduler.run(Work(priority=Priority.HIGH))
    low = scheduler.run(Work(priority=Priority.LOW))
    untouched = low.stays_as_it_is()

    large = scheduler.expect_refused(Work(gpus=2, priority=Priority.HIGH))
    consistently(untouched)

    peer.delete()
    eventually(large.is_running)


@pytest.mark.check(
    "PREEMPT-004",
    profile="preemption",
    needs=(*PREEMPT, Ability.FAKE_NODES),
    source=f"{PREEMPTION}#graceful-termination-of-preemption-victims",
)
def test_preemptor_waits_for_its_victim(scheduler, pool):
    """A preemptor MUST NOT be bound until its victim has gone."""
    pool.reshape(1)
    victim = scheduler.run(Work(priority=Priority.LOW, stays_terminating=True))

    high = scheduler.submit(Work(priority=Priority.HIGH))
    eventually(victim.is_terminating)
    consistently(high.is_unassigned)

    victim.force_delete()
    eventually(high.is_running)
