"""Work runs exactly when its GPUs are free."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

RESOURCES = "https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/#how-pods-with-resource-requests-are-scheduled"
PREEMPTION = "https://kubernetes.io/docs/concepts/scheduling-eviction/pod-priority-preemption/#graceful-termination-of-preemption-victims"


@pytest.mark.smoke
@pytest.mark.check("ALLOC-001", source=RESOURCES)
def test_exact_fit_runs(scheduler, pool):
    """Work that asks for exactly the GPUs of the pool MUST run."""
    submitted = [scheduler.submit(Work(gpus=pool.size(node), nodes=(node,))) for node in pool.nodes]

    for work in submitted:
        eventually(work.is_running)


@pytest.mark.check("ALLOC-002", source=RESOURCES)
def test_one_gpu_more_waits_then_runs(scheduler):
    """A pod MUST wait while every GPU is taken, and run once one is free."""
    holders = scheduler.fill()
    extra = scheduler.submit(Work(gpus=1))

    eventually(extra.is_refused)
    consistently(extra.is_unassigned)

    holders[0].delete()
    eventually(extra.is_running)


@pytest.mark.check("ALLOC-003", source=RESOURCES)
def test_pod_is_not_split_over_nodes(scheduler, pool):
    """A pod MUST wait until a single node has all the GPUs that it asks for."""
    pool.require(nodes=2, gpus=2)
    holders = scheduler.fill(leave=1)

    pair = scheduler.expect_refused(Work(gpus=2))

    holders[-1].delete()
    eventually(pair.is_running)
    assert pair.nodes == pool.nodes[-1:]


@pytest.mark.check("ALLOC-004", source=RESOURCES)
def test_gpus_return_after_success(scheduler, pool):
    """The GPUs of a pod that has succeeded MUST be handed out again."""
    done = scheduler.submit(Work(gpus=pool.largest, exit_code=0))
    eventually(done.is_finished)

    scheduler.fill()


@pytest.mark.check("ALLOC-005", source=RESOURCES)
def test_gpus_return_after_failure(scheduler, pool):
    """The GPUs of a pod that has failed MUST be handed out again."""
    failed = scheduler.submit(Work(gpus=pool.largest, exit_code=1))
    eventually(failed.is_finished)

    scheduler.fill()


@pytest.mark.check("ALLOC-006", source=RESOURCES)
def test_gpus_return_after_deletion(scheduler, pool):
    """The GPUs of a pod that was deleted MUST be handed out again."""
    scheduler.run(Work(gpus=pool.largest)).delete()

    scheduler.fill()


@pytest.mark.check("ALLOC-007", source=PREEMPTION)
def test_terminating_pod_keeps_its_gpus(scheduler, pool):
    """The GPUs of a Terminating pod MUST NOT be handed out until it has gone."""
    (node,) = pool.use(1)
    leaving = scheduler.run(Work(gpus=pool.size(node), stays_terminating=True))
    leaving.delete()

    successor = scheduler.submit(Work(gpus=1))
    scheduler.catch_up()
    consistently(successor.is_unassigned)

    leaving.force_delete()
    eventually(successor.is_running)


@pytest.mark.check("ALLOC-008", source=RESOURCES)
def test_burst_fills_the_node_and_no_more(scheduler, pool):
    """When a burst of pods asks for more GPUs than there are, exactly as many pods as fit MUST run."""
    pool.use(1)
    size = max(1, pool.gpus // 4)
    fit = pool.gpus // size

    burst = scheduler.submit(Work(pods=fit + 2, gpus=size))

    eventually(burst.runs(fit) & burst.is_refused)
    consistently(burst.runs(fit))


@pytest.mark.check("ALLOC-009", needs=Ability.FAKE_NODES, source=RESOURCES)
def test_mixed_node_sizes(scheduler, pool):
    """On nodes of different sizes, a pod MUST go to a node that is large enough."""
    _, large, _ = pool.reshape(1, 4, 2)

    first = scheduler.run(Work(gpus=3))
    assert first.nodes == [large]
    second = scheduler.expect_refused(Work(gpus=3))

    first.delete()
    eventually(second.is_running)


@pytest.mark.check("ALLOC-010", needs=Feature.MIXED_NODES, source=RESOURCES)
def test_other_schedulers_pods_count(scheduler, pool):
    """GPUs that are held by a pod of another scheduler MUST NOT be handed out."""
    (node,) = pool.use(1)
    foreign = scheduler.run_foreign(Work(gpus=pool.size(node)), node)

    own = scheduler.expect_refused(Work(gpus=1))

    foreign.delete()
    eventually(own.is_running)


@pytest.mark.check("ALLOC-020", level="SHOULD")
def test_waiting_pod_notices_a_freed_gpu(scheduler, pool):
    """A waiting pod SHOULD run soon after its GPUs are freed, with nothing else happening in the cluster."""
    pool.use(1)
    (holder,) = scheduler.fill()
    waiting = scheduler.expect_refused(Work(gpus=1))

    holder.delete(trigger_requeue=False)

    eventually(waiting.is_running)
