"""Free GPUs on a node that a pod may not use are not free for that pod."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

ZONE = "gpu-conformance.io/zone"


@pytest.mark.check("PLACE-001", level="MUST")
def test_node_affinity(scheduler, pool):
    """A pod MUST wait for a node that its affinity allows, although others have free GPUs."""
    *_, allowed = pool.use(2)
    (holder,) = scheduler.fill([allowed])

    bound_to_it = scheduler.expect_refused(Work(nodes=(allowed,)))

    holder.delete()
    eventually(bound_to_it.is_running)
    assert bound_to_it.nodes == [allowed]


@pytest.mark.check("PLACE-002", level="MUST", needs=Ability.FAKE_NODES)
def test_node_selector(scheduler, pool):
    """A pod MUST wait until a node matches its selector, and then run there."""
    picky = scheduler.expect_refused(Work(selector={ZONE: "a"}))

    pool.label(pool.nodes[-1], {ZONE: "a"})

    eventually(picky.is_running)
    assert picky.nodes == pool.nodes[-1:]


@pytest.mark.check("PLACE-003", level="MUST", needs=Ability.FAKE_NODES)
def test_no_schedule_taint(scheduler, pool):
    """A node with a NoSchedule taint MUST get only the pods that tolerate it."""
    (node,) = pool.use(1)
    toleration = pool.taint(node, "NoSchedule")

    intolerant = scheduler.expect_refused(Work())
    scheduler.run(Work(tolerations=(toleration,)))

    pool.taint(node, None)
    eventually(intolerant.is_running)


@pytest.mark.check("PLACE-004", level="MUST", needs=Ability.FAKE_NODES)
def test_no_execute_taint(scheduler, pool):
    """A node with a NoExecute taint MUST get no pod that does not tolerate it."""
    (node,) = pool.use(1)
    pool.taint(node, "NoExecute")

    intolerant = scheduler.expect_refused(Work())

    pool.taint(node, None)
    eventually(intolerant.is_running)


@pytest.mark.check("PLACE-005", level="MUST", needs=Ability.FAKE_NODES)
def test_prefer_no_schedule_taint(scheduler, pool):
    """A PreferNoSchedule taint MUST NOT keep a pod from the only free GPUs."""
    (node,) = pool.use(1)
    pool.taint(node, "PreferNoSchedule")

    eventually(scheduler.submit(Work()).is_running)


@pytest.mark.check("PLACE-006", level="MUST", needs=Ability.FAKE_NODES)
def test_cordoned_node(scheduler, pool):
    """A cordoned node MUST get no pod until it is uncordoned."""
    (node,) = pool.use(1)
    pool.cordon(node)

    waiting = scheduler.expect_refused(Work())

    pool.cordon(node, False)
    eventually(waiting.is_running)


@pytest.mark.check("PLACE-007", level="MUST")
def test_pod_anti_affinity(scheduler, pool):
    """Pods that exclude each other MUST get a node each, and the one too many MUST wait."""
    pool.use(2)
    pool.require(gpus=2)

    apart = scheduler.submit(Work(pods=3, one_per_node=True))

    eventually(apart.runs(2) & apart.is_refused)
    consistently(apart.runs(2))
    assert sorted(apart.nodes) == sorted(pool.nodes)


@pytest.mark.check("PLACE-008", profile="quota", needs=(Feature.SHARDS, Ability.OWN_CLUSTER, Ability.FAKE_NODES))
def test_shards(scheduler, pool):
    """Work MUST run only on the nodes of its queue's shard, although another shard has room."""
    common, own = pool.reshape(1, 1)
    sharded = Work(queue=scheduler.queue(quota=2, shard=scheduler.add_shard(own)))
    first = scheduler.run(sharded)
    second = scheduler.expect_refused(sharded)
    first.delete()
    eventually(second.is_running)
    assert second.nodes == [own], f"it is on {second.nodes}"
    second.delete()

    assert scheduler.run(Work()).nodes == [common]
    scheduler.expect_refused(Work())
