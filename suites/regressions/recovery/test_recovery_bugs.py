"""Reproductions of upstream bugs in recovery from restarts and node changes."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

RESTART = (Feature.CHART, Ability.RESTART)


@pytest.mark.check(
    "RECOVER-009", needs=(Feature.QUEUE_TREES, Ability.FAKE_NODES, Ability.OWN_CLUSTER), prefers_real_nodes=True
)
def test_cluster_shrinks_below_a_quota(scheduler, pool):
    """When a lost card leaves the cluster smaller than a queue's quota, work that fits MUST still run.

    Reproduces VOLCANO-ROOT-QUEUE.
    """
    everything = pool.gpus_in_cluster
    queue = scheduler.queue(quota=everything, parent=scheduler.queue(quota=everything, is_parent=True))
    scheduler.run(Work(queue=queue)).delete()

    pool.alter(pool.nodes[0], cards=pool.size(pool.nodes[0]) - 1)

    eventually(scheduler.submit(Work(queue=queue, name="later")).is_running)


@pytest.mark.check(
    "RECOVER-010",
    level="SHOULD",
    needs=Ability.FAKE_NODES,
    prefers_real_nodes=True,
    source="https://github.com/volcano-sh/volcano/issues/4888",
)
def test_node_registers_again(scheduler, pool):
    """Pods SHOULD keep their GPUs to themselves when their Node is deleted, and its kubelet registers it again.

    Reproduces VOLCANO-NODE-FORGOTTEN.
    """
    (node,) = pool.use(1)
    (holder,) = scheduler.fill()

    with pool.absent(node):
        pass

    waiting = scheduler.expect_refused(Work())
    holder.delete()
    eventually(waiting.is_running)


@pytest.mark.check("RECOVER-011", level="SHOULD", needs=(Feature.SHARING, Ability.FAKE_NODES), prefers_real_nodes=True)
def test_node_gains_room(scheduler, pool, cluster):
    """A pod that shares a card, and waits because its node is full, SHOULD run when that node grows.

    Reproduces HAMI-GROWN-NODE.
    """
    if cluster.can(Ability.REAL_KUBELET):
        pytest.skip("a real kubelet keeps its own limit of pods")
    (node,) = pool.use(1)
    pool.limit_pods(node, room=0)
    waiting = scheduler.expect_refused(Work(share=0.5))

    pool.limit_pods(node, room=10)

    eventually(waiting.is_running)


@pytest.mark.check("RECOVER-012", level="SHOULD", needs=(*RESTART, Ability.OWN_CLUSTER))
def test_pod_is_replaced_while_a_server_is_cut_off(component, scheduler):
    """A pod that is replaced under the same name SHOULD run, even if one of the component's servers missed that.

    Reproduces HAMI-NAMESAKE-LEAK, KAI-BOUND-NAMESAKE and VOLCANO-UNGROUPED-NAMESAKE.
    """
    replica = scheduler.run(Work(kind="statefulset"))

    for server in component.servers:
        component.disturb(server, "refuse")
        replica.lose_a_pod()
        eventually(replica.is_running)


@pytest.mark.check(
    "RECOVER-013",
    level="SHOULD",
    needs=(*RESTART, Ability.OWN_CLUSTER),
    source="https://github.com/Project-HAMi/HAMi/issues/653",
)
def test_pod_arrives_during_a_restart(component, scheduler):
    """A pod that is created while the component restarts SHOULD wait for it, and not fail on a node.

    Reproduces HAMI-WEBHOOK-BYPASS.
    """
    replica = scheduler.run(Work(kind="deployment"))

    component.restart(meanwhile=replica.lose_a_pod)

    eventually(replica.is_running, component.slow_seconds)
    eventually(~replica.has_failed)


@pytest.mark.check("RECOVER-014", level="SHOULD", components="hami", needs=(*RESTART, Feature.CARD_METRICS))
def test_restart_after_an_init_container(component, scheduler):
    """After a restart, the card of an init container that has ended SHOULD still be free.

    Reproduces HAMI-INIT-COUNTED-AGAIN.
    """
    scheduler.run(Work(gpus=0, init_gpus=1))
    eventually(scheduler.reports_true_usage)

    component.restart()

    eventually(scheduler.reports_true_usage)


@pytest.mark.check("RECOVER-015", level="SHOULD", components="hami")
def test_pod_deleted_while_it_is_placed(scheduler, pool):
    """A waiting pod that is deleted just as it comes to fit SHOULD leave no card taken.

    Reproduces HAMI-DELETED-WHILE-PLACED.
    """
    pool.use(2)

    for _ in range(5):
        apart = scheduler.submit(Work(pods=3, one_per_node=True))
        eventually(apart.runs(2) & apart.is_refused)
        waiting = [pod for pod in apart.pods if pod not in apart.running]
        for pod in [*apart.running, *waiting]:
            apart.remove(pod, grace_seconds=1)
        eventually(apart.is_gone & scheduler.reports_true_usage)

        for filler in scheduler.fill():
            filler.delete()
        eventually(scheduler.reports_true_usage)
