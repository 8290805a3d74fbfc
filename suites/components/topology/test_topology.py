"""Kueue's topology-aware scheduling admits work only where the nodes have room for it."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

TAS = "https://kueue.sigs.k8s.io/docs/concepts/topology_aware_scheduling/"

# Any change to a node wakes waiting work, so a neighbour could hide a missed wake-up.
TOPOLOGY = (Feature.TOPOLOGY, Ability.OWN_CLUSTER)
RACK = "gpu-conformance.io/rack"


def queue_with_spare_quota(scheduler, pool, **options):
    """Returns a queue with so much quota that only the topology can refuse work."""
    return scheduler.queue(quota=4 * pool.gpus, topology=True, **options)


@pytest.mark.smoke
@pytest.mark.check("TOPO-001", components="kueue", needs=TOPOLOGY, source=f"{TAS}#capacity-calculation")
def test_admits_only_what_the_nodes_hold(scheduler, pool):
    """A job MUST NOT be admitted until the nodes have room for all its pods."""
    queue = queue_with_spare_quota(scheduler, pool)
    blocker = scheduler.run(Work(kind="job", queue=queue))
    job = scheduler.submit(Work(kind="job", pods=len(pool.nodes), gpus=pool.smallest, gang=True, queue=queue))

    eventually(job.is_refused_for("QuotaReserved=False"))
    consistently(job.is_gone)

    blocker.delete()
    eventually(job.is_running)


@pytest.mark.check(
    "TOPO-002", components="kueue", needs=(*TOPOLOGY, Ability.FAKE_NODES), source=f"{TAS}#user-facing-apis"
)
def test_required_domain(scheduler, pool):
    """A job that requires one rack MUST be placed within one, and wait while none has room."""
    lone, *pair = pool.reshape(2, 2, 2)
    for node in pool.nodes:
        pool.label(node, {RACK: "a" if node == lone else "b"})
    work = Work(
        kind="job", pods=2, gpus=2, same_domain=RACK, queue=queue_with_spare_quota(scheduler, pool, levels=(RACK,))
    )

    first = scheduler.run(work)
    assert sorted(first.nodes) == sorted(pair)
    second = scheduler.expect_refused(work)

    first.delete()
    eventually(second.is_running)


@pytest.mark.check("TOPO-004", components="kueue", needs=TOPOLOGY, source=f"{TAS}#capacity-calculation")
def test_group_of_two_shapes(scheduler, pool):
    """A group of pods of different shapes MUST NOT be admitted until a node has room for all of them."""
    (node,) = pool.use(1)
    pool.require(gpus=3)
    pool.limit_pods(node, room=4)
    fillers = scheduler.run_foreign(Work(gpus=0, pods=pool.room_for_pods(node) - 1), node)
    queue = queue_with_spare_quota(scheduler, pool)

    members = scheduler.submit_group(Work(gpus=1, queue=queue), Work(gpus=2, queue=queue))

    eventually(members[0].is_refused_for("QuotaReserved=False"))
    consistently(members[0].is_unassigned & members[1].is_unassigned)

    fillers.lose_a_pod()
    pool.label(node, {RACK: "a"})  # before v0.19, only a change to a node makes Kueue retry: see TOPO-006
    eventually(members[0].is_running & members[1].is_running)


@pytest.mark.check("TOPO-005", components="kueue", needs=TOPOLOGY, source=f"{TAS}#capacity-calculation")
def test_node_under_two_flavors(scheduler, pool):
    """The GPUs of a node that belongs to two flavors MUST NOT be assigned twice."""
    pool.use(1)
    same = pool.common_labels
    work = Work(kind="job", gpus=pool.gpus, queue=scheduler.queue(pool.gpus, topology=True, flavors=(same, same)))
    first, second = scheduler.run(work), scheduler.submit(work)

    eventually(second.is_refused)
    assert "QuotaReserved=False" in second.refusal, f"both jobs were admitted; the second has {second.refusal}"

    first.delete()
    eventually(second.is_running)


@pytest.mark.check("TOPO-006", components="kueue", needs=TOPOLOGY, source=f"{TAS}#capacity-calculation")
def test_unmanaged_pod_leaves(scheduler, pool):
    """A job that waits for the GPUs of a pod that no queue manages MUST be admitted when that pod goes."""
    (node,) = pool.use(1)
    queue = queue_with_spare_quota(scheduler, pool)
    foreign = scheduler.run_foreign(Work(gpus=pool.gpus), node)
    job = scheduler.expect_refused(Work(kind="job", gpus=pool.gpus, queue=queue))
    consistently(job.is_gone, windows=2)

    foreign.delete()

    eventually(job.is_running)
