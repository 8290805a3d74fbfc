"""A queue's limit holds, although the nodes have room."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

CLUSTER_QUEUE = "https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#flavors-and-borrowing-semantics"
SIDECARS = "https://kubernetes.io/docs/concepts/workloads/pods/sidecar-containers/#resource-sharing-within-containers"
COHORT = "https://kueue.sigs.k8s.io/docs/concepts/cohort/#hierarchical-cohorts"
KUEUE_API = "https://pkg.go.dev/sigs.k8s.io/kueue/apis/kueue/v1beta2#WorkloadFinished"
QUEUE_DELETION = "https://kueue.sigs.k8s.io/docs/tasks/troubleshooting/troubleshooting_delete_clusterqueue/"


def fills_a_quota_of_two(scheduler, pool, **shape):
    pool.require(gpus=3)
    queue = scheduler.queue(quota=2)
    holder = scheduler.run(Work(queue=queue, **shape))

    extra = scheduler.expect_refused(Work(gpus=1, queue=queue))

    holder.delete()
    eventually(extra.is_running)
    return extra


@pytest.mark.smoke
@pytest.mark.check("QUOTA-001", needs=Feature.QUOTA, source=CLUSTER_QUEUE)
def test_quota_holds(scheduler, pool):
    """A queue MUST run work up to exactly its limit, and no more."""
    fills_a_quota_of_two(scheduler, pool, gpus=2)


@pytest.mark.check("QUOTA-002", needs=Feature.QUOTA, source=SIDECARS)
def test_quota_counts_every_container(scheduler, pool):
    """A queue MUST be charged for every container of a pod, and for an init container only once."""
    fills_a_quota_of_two(scheduler, pool, gpus=1, more_containers=(1,)).delete()
    fills_a_quota_of_two(scheduler, pool, gpus=1, init_gpus=2)


@pytest.mark.check("QUOTA-003", needs=Feature.QUOTA, source=SIDECARS)
def test_quota_counts_sidecars(scheduler, pool):
    """A queue MUST be charged for the GPUs of a sidecar."""
    fills_a_quota_of_two(scheduler, pool, gpus=1, sidecar_gpus=1)


@pytest.mark.check("QUOTA-004", needs=(Feature.QUOTA, Feature.GANG), source=CLUSTER_QUEUE)
def test_gang_over_the_limit(scheduler, pool):
    """A gang that exceeds its queue's limit MUST get nothing, and MUST run once the limit is raised."""
    pool.require(gpus=3)
    queue = scheduler.queue(quota=2)
    gang = scheduler.expect_refused(Work(pods=3, gang=True, queue=queue))

    scheduler.edit_queue(queue, quota=3, limit=3)

    eventually(gang.is_running)


@pytest.mark.check("QUOTA-005", needs=Feature.QUOTA, source=CLUSTER_QUEUE)
def test_burst_stops_at_the_limit(scheduler, pool):
    """When a burst of pods exceeds its queue's limit, exactly as many pods as the limit allows MUST run."""
    pool.require(gpus=4)
    burst = scheduler.submit(Work(pods=4, queue=scheduler.queue(quota=2)))

    eventually(burst.runs(2) & burst.is_refused)
    consistently(burst.runs(2))


@pytest.mark.check("QUOTA-006", needs=Feature.QUOTA, source=CLUSTER_QUEUE)
def test_lowered_limit(scheduler, pool):
    """A limit that is lowered while in use MUST hold for new work."""
    pool.require(gpus=3)
    queue = scheduler.queue(quota=3)
    holder = scheduler.run(Work(gpus=1, queue=queue))

    queue = scheduler.edit_queue(queue, quota=1, limit=1)
    scheduler.catch_up()
    extra = scheduler.expect_refused(Work(gpus=1, queue=queue))

    holder.delete()
    eventually(extra.is_running)


@pytest.mark.check("QUOTA-007", needs=Feature.QUEUE_TREES, source=COHORT)
def test_parent_limits_its_children(scheduler, pool):
    """The queues under one parent MUST together stay within the parent's limit."""
    pool.require(gpus=4)
    parent = scheduler.queue(quota=2, is_parent=True)
    one, other = (scheduler.queue(quota=1, limit=2, parent=parent) for _ in range(2))
    scheduler.queue(quota=2)  # idle quota outside the parent, which its children must not reach
    scheduler.run(Work(queue=one))
    holder = scheduler.run(Work(queue=other))

    extra = scheduler.expect_refused(Work(queue=one))

    holder.delete()
    eventually(extra.is_running)


@pytest.mark.check("QUOTA-008", needs=Feature.QUOTA, source=KUEUE_API)
def test_finished_work_returns_its_quota(scheduler, pool):
    """Work that has succeeded or failed MUST NOT count against its queue."""
    queue = scheduler.queue(quota=1)

    for code in (0, 1):
        eventually(scheduler.submit(Work(queue=queue, exit_code=code)).is_finished)

    eventually(scheduler.submit(Work(queue=queue)).is_running)


@pytest.mark.check("QUOTA-009", needs=(Feature.QUOTA, Ability.OWN_CLUSTER), source=QUEUE_DELETION)
def test_queue_deleted_while_in_use(scheduler, pool):
    """Deleting a queue that is in use MUST NOT free its pods' GPUs, or stop other queues."""
    pool.use(1)
    doomed = scheduler.queue(quota=pool.gpus)
    holder = scheduler.run(Work(gpus=pool.gpus, queue=doomed))

    scheduler.delete_queue(doomed)
    other = scheduler.submit(Work(gpus=1))
    scheduler.catch_up()
    consistently(other.is_unassigned & holder.stays_as_it_is())

    holder.delete()
    eventually(other.is_running)


@pytest.mark.check("QUOTA-010", level="SHOULD", needs=Feature.QUOTA)
def test_status_counts_sidecars(scheduler, pool):
    """The usage that a queue reports SHOULD include the GPUs of a sidecar."""
    pool.require(gpus=2)
    scheduler.run(Work(sidecar_gpus=1, queue=scheduler.queue(quota=2)))

    eventually(scheduler.reports_true_usage)
