"""Free GPUs on a node that a pod may not use are not free for that pod."""

import pytest

from gpu_conformance import Ability, Work, consistently, eventually

CORE_API = "https://pkg.go.dev/k8s.io/api/core/v1"

ZONE = "gpu-conformance.io/zone"


@pytest.mark.check("PLACE-001", source=f"{CORE_API}#NodeAffinity")
def test_node_affinity(scheduler, pool):
    """A pod MUST wait for a node that its affinity allows, although others have free GPUs."""
    *_, allowed = pool.use(2)
    (holder,) = scheduler.fill([allowed])

    pinned = scheduler.expect_refused(Work(nodes=(allowed,)))

    holder.delete()
    eventually(pinned.is_running)
    assert pinned.nodes == [allowed]


@pytest.mark.check("PLACE-002", needs=Ability.FAKE_NODES, source=f"{CORE_API}#PodSpec")
def test_node_selector(scheduler, pool):
    """A pod MUST wait until a node matches its selector, and then run there."""
    selective = scheduler.expect_refused(Work(selector={ZONE: "a"}))

    pool.label(pool.nodes[-1], {ZONE: "a"})

    eventually(selective.is_running)
    assert selective.nodes == pool.nodes[-1:]


@pytest.mark.check("PLACE-003", needs=Ability.FAKE_NODES, source=f"{CORE_API}#TaintEffect")
def test_no_schedule_taint(scheduler, pool):
    """A node with a NoSchedule taint MUST get only the pods that tolerate it."""
    (node,) = pool.use(1)
    toleration = pool.taint(node, "NoSchedule")

    intolerant = scheduler.expect_refused(Work())
    scheduler.run(Work(tolerations=(toleration,)))

    pool.taint(node, None)
    eventually(intolerant.is_running)


@pytest.mark.check("PLACE-004", needs=Ability.FAKE_NODES, source=f"{CORE_API}#TaintEffect")
def test_no_execute_taint(scheduler, pool):
    """A node with a NoExecute taint MUST get no pod that does not tolerate it."""
    (node,) = pool.use(1)
    pool.taint(node, "NoExecute")

    intolerant = scheduler.expect_refused(Work())

    pool.taint(node, None)
    eventually(intolerant.is_running)


@pytest.mark.check("PLACE-005", needs=Ability.FAKE_NODES, source=f"{CORE_API}#TaintEffect")
def test_prefer_no_schedule_taint(scheduler, pool):
    """A PreferNoSchedule taint MUST NOT keep a pod from the only free GPUs."""
    (node,) = pool.use(1)
    pool.taint(node, "PreferNoSchedule")

    eventually(scheduler.submit(Work()).is_running)


@pytest.mark.check("PLACE-006", needs=Ability.FAKE_NODES, source=f"{CORE_API}#NodeSpec")
def test_cordoned_node(scheduler, pool):
    """A cordoned node MUST get no pod until it is uncordoned."""
    (node,) = pool.use(1)
    pool.cordon(node)

    waiting = scheduler.expect_refused(Work())

    pool.cordon(node, False)
    eventually(waiting.is_running)


@pytest.mark.check("PLACE-007", source=f"{CORE_API}#PodAntiAffinity")
def test_pod_anti_affinity(scheduler, pool):
    """Pods with anti-affinity MUST get a node each, and a pod for which no node is left MUST wait."""
    pool.use(2)
    pool.require(gpus=2)

    apart = scheduler.submit(Work(pods=3, one_per_node=True))

    eventually(apart.runs(2) & apart.is_refused)
    consistently(apart.runs(2))
    assert sorted(apart.nodes) == sorted(pool.nodes)
