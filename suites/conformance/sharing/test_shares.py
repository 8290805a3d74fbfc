"""Several pods share one card, each with a fraction of it, an amount of its memory, or some of its cores."""

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

KAI_SHARING = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/gpu-sharing/README.md"
HAMI_MEMORY = "https://project-hami.io/docs/userguide/nvidia-device/specify-device-memory-usage"
HAMI_EXCLUSIVE = "https://project-hami.io/docs/userguide/nvidia-device/examples/use-exclusive-card"
PREEMPTION = "https://kubernetes.io/docs/concepts/scheduling-eviction/pod-priority-preemption/#graceful-termination-of-preemption-victims"
HAMI_CORES = "https://project-hami.io/docs/userguide/nvidia-device/specify-device-core-usage"
KAI_QUEUES = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/queues/README.md#queue-attributes"
KAI_SCHEDULING = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/scheduling-deep-dive/README.md#reclaim-recovering-resources-between-queues"
DEVICE_PLUGINS = "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/#device-plugin-and-unhealthy-devices"

ONE_CARD = (Feature.SHARING, Ability.FAKE_NODES)
QUOTA = (Feature.SHARING, Feature.QUOTA, Ability.OWN_CLUSTER)  # a quota is a claim on others' GPUs


@pytest.mark.smoke
@pytest.mark.check(
    "SHARE-001",
    needs=Feature.SHARING,
    also_by_memory=True,
    supports="gpu_sharing",
    source=f"{KAI_SHARING}#request-a-gpu-portion",
)
def test_shares_fill_a_card(scheduler, pool):
    """Shares MUST fill a card exactly, and one more MUST wait."""
    pool.use(1)
    scheduler.fill(leave=1)
    half, _ = scheduler.run(Work(share=0.5)), scheduler.run(Work(pods=2, share=0.25))

    extra = scheduler.expect_refused(Work(share=0.25))

    half.delete()
    eventually(extra.is_running)


@pytest.mark.check("SHARE-002", needs=ONE_CARD, source=HAMI_MEMORY)
def test_memory_fills_a_card(scheduler, pool):
    """Requests for GPU memory MUST fill a card exactly, and one more MUST wait."""
    pool.reshape(1, memory=10_000)
    large, _ = scheduler.run(Work(memory=6000)), scheduler.run(Work(memory=4000))

    extra = scheduler.expect_refused(Work(memory=1000))

    large.delete()
    eventually(extra.is_running)


@pytest.mark.check("SHARE-003", needs=ONE_CARD, also_by_memory=True, source=f"{KAI_SHARING}#request-a-gpu-portion")
def test_share_is_not_split_over_cards(scheduler, pool):
    """A share MUST wait until a single card has room for it."""
    pool.reshape(2)
    first, _ = scheduler.run(Work(share=0.6)), scheduler.run(Work(share=0.6))

    third = scheduler.expect_refused(Work(share=0.6))

    first.delete()
    eventually(third.is_running)


@pytest.mark.check("SHARE-004", needs=ONE_CARD, also_by_memory=True, source=HAMI_EXCLUSIVE)
def test_shared_card_becomes_whole_again(scheduler, pool):
    """A card MUST NOT be given whole while it is shared, and MUST be once the last sharer has ended."""
    pool.reshape(1)
    eventually(scheduler.submit(Work(share=0.5, exit_code=0)).is_finished)
    sharer = scheduler.run(Work(share=0.25))

    whole = scheduler.expect_refused(Work(gpus=1))

    sharer.delete()
    eventually(whole.is_running)


@pytest.mark.check(
    "SHARE-005", needs=ONE_CARD, also_by_memory=True, source=f"{KAI_SHARING}#request-multiple-fractional-gpu-devices"
)
def test_share_of_several_cards(scheduler, pool):
    """A share of several cards MUST be taken from each of them, and be recorded for each."""
    pool.reshape(2)
    both = scheduler.run(Work(gpus=2, share=0.6))

    scheduler.expect_refused(Work(share=0.5))
    scheduler.run(Work(pods=2, share=0.4))

    eventually(both.has_correct_metadata)


@pytest.mark.check("SHARE-006", needs=ONE_CARD, also_by_memory=True, source=PREEMPTION)
def test_terminating_sharer_keeps_its_share(scheduler, pool):
    """The share of a Terminating pod MUST NOT be handed out until it has gone."""
    pool.reshape(2)  # so that the node as a whole has room, and only the cards have none
    scheduler.run(Work(share=0.6))
    leaving = scheduler.run(Work(share=0.6, stays_terminating=True))
    leaving.delete()

    successor = scheduler.submit(Work(share=0.6))
    scheduler.catch_up()
    consistently(successor.is_unassigned)

    leaving.force_delete()
    eventually(successor.is_running)


@pytest.mark.check("SHARE-008", needs=(*ONE_CARD, Feature.CORE_SHARING), source=HAMI_CORES)
def test_cores_fill_a_card(scheduler, pool):
    """Requests for cores MUST fill a card exactly, and one more MUST wait although memory is free."""
    pool.reshape(1)
    large, _ = scheduler.run(Work(memory=1000, cores=70)), scheduler.run(Work(memory=1000, cores=30))

    extra = scheduler.expect_refused(Work(memory=1000, cores=10))

    large.delete()
    eventually(extra.is_running)


@pytest.mark.check("SHARE-009", needs=QUOTA, also_by_memory=True, source=KAI_QUEUES)
def test_shares_fill_a_quota(scheduler):
    """Shares MUST fill their queue's quota exactly, and one more MUST wait."""
    queue = scheduler.queue(quota=0.3)
    first = scheduler.run(Work(share=0.1, queue=queue, priority=Priority.PROTECTED))
    scheduler.run(Work(share=0.2, queue=queue, priority=Priority.PROTECTED))

    extra = scheduler.expect_refused(Work(share=0.1, queue=queue, priority=Priority.PROTECTED))

    first.delete()
    eventually(extra.is_running)


@pytest.mark.check(
    "SHARE-010", needs=(*QUOTA, Ability.FAKE_NODES), source=f"{KAI_SHARING}#request-multiple-fractional-gpu-devices"
)
def test_quota_counts_memory_of_every_card(scheduler, pool):
    """A queue MUST be charged for GPU memory on every card that a pod asks for."""
    pool.reshape(2, memory=10_000)
    queue = scheduler.queue(quota=1)

    scheduler.expect_refused(Work(gpus=2, memory=6000, queue=queue, priority=Priority.PROTECTED))

    scheduler.run(Work(gpus=1, memory=6000, queue=queue, priority=Priority.PROTECTED))


@pytest.mark.check(
    "SHARE-011", needs=(*QUOTA, Feature.RECLAIM, Ability.FAKE_NODES), also_by_memory=True, source=KAI_SCHEDULING
)
def test_shares_are_reclaimed(scheduler, pool):
    """A queue MUST get its share of a card back from a borrower, and MUST evict no more than it needs."""
    pool.reshape(1)
    owner = scheduler.queue(quota=0.5)
    borrower = scheduler.run(Work(pods=4, share=0.25, queue=scheduler.queue(quota=0.5, limit=1)))

    claimant = scheduler.run(Work(share=0.5, queue=owner))

    eventually(borrower.runs(2))
    consistently(borrower.runs(2) & claimant.stays_as_it_is())


@pytest.mark.check("SHARE-013", needs=ONE_CARD, also_by_memory=True, source=DEVICE_PLUGINS)
def test_unhealthy_card_is_not_shared(scheduler, pool):
    """An unhealthy card MUST NOT be shared, and MUST be once it is healthy again."""
    (node,) = pool.reshape(2)
    pool.alter(node, unhealthy=1)
    scheduler.run(Work(share=0.6))

    second = scheduler.expect_refused(Work(share=0.6))

    pool.alter(node, unhealthy=0)
    eventually(second.is_running)


@pytest.mark.check(
    "SHARE-014", needs=(*QUOTA, Feature.RECLAIM, Ability.FAKE_NODES), also_by_memory=True, source=KAI_SCHEDULING
)
def test_share_reclaims_a_whole_card(scheduler, pool):
    """A share within its queue's quota MUST get a card back from a queue that has borrowed it whole."""
    pool.reshape(2, memory=10_000)
    owner = scheduler.queue(quota=1)
    borrower = scheduler.run(Work(pods=2, queue=scheduler.queue(quota=1, limit=2)))

    claimant = scheduler.run(Work(share=0.5, queue=owner, name="claimant"))

    eventually(borrower.runs(1))
    consistently(borrower.runs(1) & claimant.stays_as_it_is())


@pytest.mark.check("SHARE-015", needs=(*ONE_CARD, Feature.FRACTIONS), source=HAMI_MEMORY)
def test_share_depends_on_the_size_of_its_card(scheduler, pool):
    """Where cards differ in size, a share MUST be that part of the memory of the card that it gets."""
    small, large = pool.reshape(1, 1, memory=10_000)
    pool.alter(large, memory=40_000)

    for node, other_half in ((small, 5000), (large, 20_000)):
        scheduler.run(Work(share=0.5, nodes=(node,)))
        scheduler.run(Work(memory=other_half, nodes=(node,)))

    scheduler.expect_refused(Work(memory=1000))
