"""The scheduler and Karpenter agree on which work needs a node. No node offers a GPU when a case begins."""

import pytest

from gpu_conformance import Feature, consistently, eventually

AI_CONFORMANCE = "https://github.com/cncf/k8s-ai-conformance/blob/main/docs/AIConformance-1.37.yaml"
LIMITS = "https://karpenter.sh/docs/concepts/nodepools/#speclimits"
DISRUPTION = "https://karpenter.sh/docs/concepts/disruption/#pod-level-controls"
SCALING = {"supports": "cluster_autoscaling", "source": AI_CONFORMANCE}
BATCHES = 5  # in hold windows. Karpenter buys for a pod one second after the last one came


@pytest.mark.check("AUTOSCALE-001", **SCALING)
def test_pod_gets_a_node_from_zero(autoscaler, scheduler):
    """A GPU pod MUST get a node that fits it, in a cluster that has no GPUs."""
    autoscaler.start()

    scheduler.run(autoscaler.work(gpus=3))

    assert autoscaler.sizes == [4]


@pytest.mark.check("AUTOSCALE-002", level="SHOULD", needs=Feature.GANG)
def test_gang_gets_all_its_nodes(autoscaler, scheduler):
    """A gang SHOULD get a node for each of its pods, and no more."""
    autoscaler.start()

    scheduler.run(autoscaler.work(pods=3, gpus=8, gang=True))

    assert autoscaler.sizes == [8, 8, 8]


@pytest.mark.check("AUTOSCALE-003", level="SHOULD", needs=Feature.QUOTA)
def test_held_back_work_buys_no_node(autoscaler, scheduler):
    """Work that its queue holds back SHOULD cause no node to be bought."""
    autoscaler.start(quota=8)
    scheduler.run(autoscaler.work(gpus=8))

    scheduler.expect_refused(autoscaler.work(gpus=8))

    consistently(autoscaler.has_bought(1), windows=BATCHES)


@pytest.mark.check("AUTOSCALE-004", source=LIMITS)
def test_limit_of_the_pool_holds(autoscaler, scheduler):
    """A pool MUST stay within its limit, and work that waits for it MUST be told why."""
    autoscaler.start(most_gpus=8)
    scheduler.run(autoscaler.work(gpus=8))

    waiting = scheduler.submit(autoscaler.work(gpus=8))

    eventually(autoscaler.explains_its_limit_to(waiting))
    consistently(autoscaler.has_bought(1) & waiting.holds_no_gpus)


@pytest.mark.check("AUTOSCALE-005", source=DISRUPTION)
def test_consolidation_spares_marked_work(autoscaler, scheduler):
    """Consolidation MUST NOT disturb a running gang that is marked as not to be disrupted."""
    autoscaler.start()
    is_gang = Feature.GANG in scheduler.component.features
    filler = scheduler.run(autoscaler.work(pods=3, gpus=7))
    marked = scheduler.run(autoscaler.work(pods=2, gang=is_gang, stays=True))
    unmarked, undisturbed = scheduler.run(autoscaler.work()), marked.stays_as_it_is()
    filler.delete()
    unmarked.should_be_running = False

    autoscaler.consolidate()

    consistently(undisturbed, seconds=autoscaler.slow_seconds, until=unmarked.is_gone & autoscaler.has_bought(2))
    consistently(undisturbed & autoscaler.has_bought(2))


@pytest.mark.check("AUTOSCALE-006", **SCALING)
def test_empty_nodes_go(autoscaler, scheduler):
    """An empty node MUST be removed, and later work MUST get a new one."""
    autoscaler.start()
    scheduler.run(autoscaler.work(gpus=8)).delete()

    autoscaler.consolidate()

    eventually(autoscaler.has_bought(0), autoscaler.slow_seconds)
    scheduler.run(autoscaler.work(gpus=4, stays=True))
    assert autoscaler.sizes == [4]
