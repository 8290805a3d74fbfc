"""Reproductions of upstream bugs in topology-aware admission."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

# Any change to a node wakes waiting work, so a neighbour could hide a missed wake-up.
TOPOLOGY = (Feature.TOPOLOGY, Ability.OWN_CLUSTER)


def queue_with_spare_quota(scheduler, pool, **options):
    """Returns a queue with so much quota that only the topology can refuse work."""
    return scheduler.queue(quota=4 * pool.gpus, topology=True, **options)


@pytest.mark.check("TOPO-003", components="kueue", needs=TOPOLOGY)
def test_flavor_with_a_late_topology(scheduler, pool):
    """GPUs that are freed while a flavor's Topology is missing MUST be free once it exists.

    Reproduces KUEUE-LATE-TOPOLOGY.
    """
    pool.use(1)
    queue = queue_with_spare_quota(scheduler, pool)
    holder = scheduler.run(Work(kind="job", gpus=pool.gpus, queue=queue))
    topology = scheduler.add_flavor_without_topology(queue)
    eventually(~scheduler.queue_is_ready(queue))

    holder.delete()
    eventually(holder.has_left_no_trace)
    scheduler.create(topology)
    eventually(scheduler.queue_is_ready(queue))

    job = scheduler.run(Work(kind="job", gpus=pool.gpus, queue=queue))
    assert job.flavors != [topology["metadata"]["name"]], "the first flavor is still taken"


@pytest.mark.check("TOPO-007", level="SHOULD", components="kueue", needs=TOPOLOGY)
def test_terminating_pod_on_one_of_two_nodes(scheduler, pool):
    """A job SHOULD go to an empty node, not to one that a Terminating pod still holds.

    Reproduces KUEUE-TERMINATING-POD.
    """
    pool.use(2)
    pool.require(alike=True)
    queue = queue_with_spare_quota(scheduler, pool)
    leaving = scheduler.run(Work(kind="job", gpus=pool.largest, queue=queue, stays_terminating=True))
    leaving.delete()
    eventually(leaving.has_left_no_trace)

    job = scheduler.submit(Work(kind="job", gpus=pool.largest, queue=queue))

    eventually(job.is_running | job.is_refused_for("PodScheduled=False"))
    assert job.running, f"it is pinned to {job.pods[0]['spec'].get('nodeSelector')}, while the other node is empty"


@pytest.mark.check(
    "TOPO-008",
    level="SHOULD",
    components="kueue",
    needs=TOPOLOGY,
    source="https://github.com/kubernetes-sigs/kueue/pull/14707",
)
def test_work_with_no_requests(scheduler, pool):
    """Work that requests no resource that its queue counts SHOULD run, as it does in a queue with no topology.

    Reproduces KUEUE-NO-REQUESTS.
    """
    scheduler.run(Work(kind="job", gpus=0, queue=queue_with_spare_quota(scheduler, pool)))
