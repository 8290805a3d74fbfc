"""Restarts, lost hardware, and objects in the wrong order."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

RESTART = (Feature.CHART, Ability.RESTART)


@pytest.mark.check("RECOVER-001", level="MUST", needs=RESTART)
def test_restart(component, scheduler, pool):
    """After a restart, running and Terminating pods MUST keep their GPUs, and waiting work MUST run when they go."""
    pool.use(1)
    pool.require(gpus=2)
    running = scheduler.run(Work(gpus=pool.gpus - 1))
    leaving = scheduler.run(Work(gpus=1, stays_terminating=True))
    waiting = scheduler.expect_refused(Work(gpus=1))
    leaving.delete()
    untouched = running.stays_as_it_is()

    component.restart()
    scheduler.catch_up()
    consistently(waiting.is_unassigned & untouched)

    leaving.force_delete()
    eventually(waiting.is_running & untouched)


@pytest.mark.check("RECOVER-002", level="MUST", needs=(*RESTART, Feature.SHARING, Ability.FAKE_NODES))
def test_restart_with_shares(component, scheduler, pool):
    """After a restart, the shares of a card MUST still be taken."""
    pool.reshape(1)
    holder = scheduler.run(Work(share=0.75))

    component.restart()
    eventually(scheduler.run(Work(share=0.25)).has_correct_metadata)
    extra = scheduler.expect_refused(Work(share=0.5))

    holder.delete()
    eventually(extra.is_running)


@pytest.mark.smoke
@pytest.mark.check("RECOVER-003", level="MUST", needs=Ability.FAKE_NODES)
def test_unhealthy_card(scheduler, pool):
    """An unhealthy card MUST NOT be handed out, and MUST be once it is healthy again."""
    (node,) = pool.use(1)
    size = pool.gpus
    scheduler.default_queue()
    pool.alter(node, unhealthy=1)

    whole_node = scheduler.expect_refused(Work(gpus=size))

    pool.alter(node, unhealthy=0)
    eventually(whole_node.is_running)


@pytest.mark.check("RECOVER-004", level="MUST", needs=Ability.FAKE_NODES)
def test_card_lost_and_returned_under_load(scheduler, pool):
    """A card that is lost MUST NOT be handed out; when it returns, waiting work MUST get it."""
    (node,) = pool.reshape(2)
    scheduler.default_queue()
    pool.alter(node, cards=1)
    untouched = scheduler.run(Work(gpus=1)).stays_as_it_is()

    waiting = scheduler.expect_refused(Work(gpus=1))

    pool.alter(node, cards=2)
    eventually(waiting.is_running & untouched)


@pytest.mark.check("RECOVER-005", level="MUST", needs=Ability.FAKE_NODES)
def test_node_loses_all_gpus_and_returns(scheduler, pool):
    """Work that waits while a node has no GPUs MUST run when they return."""
    full, lost = pool.use(2)
    size = pool.size(lost)
    scheduler.fill([full])
    pool.alter(lost, unhealthy=size)

    waiting = scheduler.expect_refused(Work(gpus=size))

    pool.alter(lost, unhealthy=0)
    eventually(waiting.is_running)


@pytest.mark.check("RECOVER-006", level="MUST", needs=Ability.FAKE_NODES)
def test_pod_fails_at_the_kubelet(scheduler, pool):
    """A pod that fails between its binding and its start MUST NOT keep others from the node."""
    (node,) = pool.use(1)
    pool.alter(node, allocation_fails=True)
    doomed = scheduler.submit(Work(gpus=1))
    eventually(doomed.has_failed)

    pool.alter(node, allocation_fails=False)

    scheduler.fill()


@pytest.mark.check("RECOVER-007", level="MUST", needs=Feature.QUOTA)
def test_work_before_its_queue(scheduler):
    """Work that arrives before its queue MUST wait, and run once the queue exists."""
    queue = scheduler.queue(quota=1, create=False)
    early = scheduler.submit(Work(queue=queue))
    scheduler.catch_up()
    consistently(early.is_unassigned)

    scheduler.create_queue(queue)

    eventually(early.is_running)


@pytest.mark.check("RECOVER-008", level="MUST", needs=Ability.FAKE_NODES)
def test_node_lost_with_its_pods(scheduler, pool):
    """When a full node is lost with its pods, waiting work MUST stay off it, and MUST run when it returns."""
    _, lost = pool.use(2)
    kept, evicted = scheduler.fill()
    untouched = kept.stays_as_it_is()
    waiting = scheduler.expect_refused(Work(gpus=pool.size(lost)))

    pool.taint(lost, "NoExecute")  # as Kubernetes does with a node that has stopped answering
    eventually(evicted.is_gone)
    consistently(waiting.is_unassigned)

    pool.taint(lost, None)
    eventually(waiting.is_running & untouched)


@pytest.mark.check("RECOVER-009", level="MUST", needs=(Feature.QUEUE_TREES, Ability.FAKE_NODES, Ability.OWN_CLUSTER))
def test_cluster_shrinks_below_a_quota(scheduler, pool):
    """When a lost card leaves the cluster smaller than a queue's quota, work that fits MUST still run."""
    everything = pool.gpus_in_cluster
    queue = scheduler.queue(quota=everything, parent=scheduler.queue(quota=everything, is_parent=True))
    scheduler.run(Work(queue=queue)).delete()

    pool.alter(pool.nodes[0], cards=pool.size(pool.nodes[0]) - 1)

    eventually(scheduler.submit(Work(queue=queue, name="later")).is_running)


@pytest.mark.check("RECOVER-010", level="SHOULD", needs=Ability.FAKE_NODES)
def test_node_registers_again(scheduler, pool):
    """Pods SHOULD keep their GPUs to themselves when their Node is deleted, and its kubelet registers it again."""
    (node,) = pool.use(1)
    (holder,) = scheduler.fill()

    with pool.absent(node):
        pass

    waiting = scheduler.expect_refused(Work())
    holder.delete()
    eventually(waiting.is_running)


@pytest.mark.check("RECOVER-011", level="SHOULD", needs=(Feature.SHARING, Ability.FAKE_NODES))
def test_node_gains_room(scheduler, pool, cluster):
    """A pod that shares a card, and waits because its node is full, SHOULD run when that node grows."""
    if cluster.can(Ability.REAL_KUBELET):
        pytest.skip("a real kubelet keeps its own limit of pods")
    (node,) = pool.use(1)
    pool.limit_pods(node, room=0)
    waiting = scheduler.expect_refused(Work(share=0.5))

    pool.limit_pods(node, room=10)

    eventually(waiting.is_running)


@pytest.mark.check("RECOVER-012", level="SHOULD", needs=(*RESTART, Ability.OWN_CLUSTER))
def test_pod_returns_while_a_server_is_cut_off(component, scheduler):
    """A pod that is replaced under the same name SHOULD run, although a part of the component missed that."""
    replica = scheduler.run(Work(kind="statefulset"))

    for server in component.servers:
        component.disturb(server, "refuse")
        replica.lose_a_pod()
        eventually(replica.is_running)


@pytest.mark.check("RECOVER-013", level="SHOULD", needs=(*RESTART, Ability.OWN_CLUSTER))
def test_pod_arrives_during_a_restart(component, scheduler):
    """A pod that is made while the component restarts SHOULD wait for it, and not fail on a node."""
    replica = scheduler.run(Work(kind="deployment"))

    component.restart(meanwhile=replica.lose_a_pod)

    eventually(replica.is_running, component.slow_seconds)
    eventually(~replica.has_failed)


@pytest.mark.check("RECOVER-014", level="SHOULD", needs=(*RESTART, Feature.CARD_METRICS))
def test_restart_after_an_init_container(component, scheduler):
    """After a restart, the card of an init container that has ended SHOULD still be free."""
    scheduler.run(Work(gpus=0, init_gpus=1))
    eventually(scheduler.reports_true_usage)

    component.restart()

    eventually(scheduler.reports_true_usage)
