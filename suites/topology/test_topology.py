"""With a topology, work is admitted only where the nodes really have room."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

# Any change to a node wakes waiting work, so a neighbour could hide a missed wake-up.
TOPOLOGY = (Feature.TOPOLOGY, Ability.OWN_CLUSTER)
RACK = "gpu-conformance.io/rack"


def roomy_queue(scheduler, pool, **options):
    """Its quota never refuses, so only the topology can."""
    return scheduler.queue(quota=4 * pool.gpus, topology=True, **options)


@pytest.mark.smoke
@pytest.mark.check("TOPO-001", level="MUST", needs=TOPOLOGY)
def test_admits_only_what_the_nodes_hold(scheduler, pool):
    """A job MUST NOT be admitted until the nodes have room for all its pods."""
    queue = roomy_queue(scheduler, pool)
    blocker = scheduler.run(Work(kind="job", queue=queue))
    job = scheduler.submit(Work(kind="job", pods=len(pool.nodes), gpus=pool.smallest, gang=True, queue=queue))

    eventually(job.is_refused_for("QuotaReserved=False"))
    consistently(job.is_gone)

    blocker.delete()
    eventually(job.is_running)


@pytest.mark.check("TOPO-002", level="MUST", needs=(*TOPOLOGY, Ability.FAKE_NODES))
def test_required_domain(scheduler, pool):
    """A job that requires one rack MUST be placed within one, and wait while none has room."""
    lone, *pair = pool.reshape(2, 2, 2)
    for node in pool.nodes:
        pool.label(node, {RACK: "a" if node == lone else "b"})
    work = Work(kind="job", pods=2, gpus=2, same_domain=RACK, queue=roomy_queue(scheduler, pool, levels=(RACK,)))

    first = scheduler.run(work)
    assert sorted(first.nodes) == pair
    second = scheduler.expect_refused(work)

    first.delete()
    eventually(second.is_running)


@pytest.mark.check("TOPO-003", level="MUST", needs=TOPOLOGY)
def test_flavor_with_a_late_topology(scheduler, pool):
    """GPUs that are freed while a flavor's Topology is missing MUST be free once it exists."""
    pool.use(1)
    queue = roomy_queue(scheduler, pool)
    holder = scheduler.run(Work(kind="job", gpus=pool.gpus, queue=queue))
    topology = scheduler.add_flavor_without_topology(queue)
    eventually(~scheduler.queue_is_ready(queue))

    holder.delete()
    eventually(holder.has_left_no_trace)
    scheduler.create(topology)
    eventually(scheduler.queue_is_ready(queue))

    job = scheduler.run(Work(kind="job", gpus=pool.gpus, queue=queue))
    assert job.flavors != [topology["metadata"]["name"]], "the first flavor is still taken"


@pytest.mark.check("TOPO-004", level="MUST", needs=TOPOLOGY)
def test_group_of_two_shapes(scheduler, pool):
    """A group of pods of different shapes MUST NOT be admitted to a node that has room for only one of them."""
    (node,) = pool.use(1)
    pool.require(gpus=3)
    pool.limit_pods(node, room=4)
    scheduler.run_foreign(Work(gpus=0, pods=pool.room_for_pods(node) - 1), node)
    queue = roomy_queue(scheduler, pool)

    members = scheduler.submit_group(Work(gpus=1, queue=queue), Work(gpus=2, queue=queue))

    eventually(members[0].is_refused_for("QuotaReserved=False"))
    consistently(members[0].is_unassigned & members[1].is_unassigned)


@pytest.mark.check("TOPO-005", level="MUST", needs=TOPOLOGY)
def test_node_under_two_flavors(scheduler, pool):
    """A node that belongs to two flavors MUST NOT be promised twice."""
    pool.use(1)
    same = pool.common_labels
    work = Work(kind="job", gpus=pool.gpus, queue=scheduler.queue(pool.gpus, topology=True, flavors=(same, same)))
    first, second = scheduler.run(work), scheduler.submit(work)

    eventually(second.is_refused)
    assert "QuotaReserved=False" in second.refusal, f"both jobs were admitted; the second has {second.refusal}"

    first.delete()
    eventually(second.is_running)


@pytest.mark.check("TOPO-006", level="MUST", needs=TOPOLOGY)
def test_unmanaged_pod_leaves(scheduler, pool):
    """A job that waits for the GPUs of a pod that no queue manages MUST be admitted when that pod goes."""
    (node,) = pool.use(1)
    queue = roomy_queue(scheduler, pool)
    foreign = scheduler.run_foreign(Work(gpus=pool.gpus), node)
    job = scheduler.expect_refused(Work(kind="job", gpus=pool.gpus, queue=queue))
    consistently(job.is_gone, windows=2)

    foreign.delete()

    eventually(job.is_running)


@pytest.mark.check("TOPO-007", level="SHOULD", needs=TOPOLOGY)
def test_terminating_pod_on_one_of_two_nodes(scheduler, pool):
    """A job SHOULD go to an empty node, not to one that a Terminating pod still holds."""
    pool.use(2)
    pool.require(alike=True)
    queue = roomy_queue(scheduler, pool)
    leaving = scheduler.run(Work(kind="job", gpus=pool.largest, queue=queue, stays_terminating=True))
    leaving.delete()
    eventually(leaving.has_left_no_trace)

    job = scheduler.submit(Work(kind="job", gpus=pool.largest, queue=queue))

    eventually(job.is_running | job.is_refused_for("PodScheduled=False"))
    assert job.running, f"it is pinned to {job.pods[0]['spec'].get('nodeSelector')}, while the other node is empty"


@pytest.mark.check("TOPO-008", level="SHOULD", needs=TOPOLOGY)
def test_work_that_asks_for_nothing(scheduler, pool):
    """Work that asks for nothing that its queue counts SHOULD run, as it does in a queue with no topology."""
    scheduler.run(Work(kind="job", gpus=0, queue=roomy_queue(scheduler, pool)))
