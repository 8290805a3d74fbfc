"""A user's checks, written against the docs of 09f3cf8. Never edit them."""

import json
from pathlib import Path

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

STOCK = {"components": "kubernetes"}
ZONE = "example.com/zone"


@pytest.mark.check(
    "OLD-001", level="SHOULD", hardware_only=True, runs_if_install_fails=True, supports="gang_scheduling", **STOCK
)
def test_facts(component, cluster, pool, settings):
    """The pool SHOULD be as the settings say."""
    eventually(component.is_up & component.is_settled, within=30)

    assert len(cluster.nodes()) > len(cluster.gpu_nodes()) == len(pool.nodes) == len(settings.pool.nodes)
    assert (pool.size(pool.nodes[0]), pool.largest, pool.smallest, pool.gpus, pool.card_memory) == (8, 8, 8, 24, 81559)
    assert Work(share=0.5, memory=1, cores=2).cores == 2
    assert (Work(stays_terminating=True).stays_terminating, Work(pin_to_pool=False).pin_to_pool) == (True, False)


@pytest.mark.check("OLD-002", level="MUST", needs=(Feature.PREEMPTION, Ability.OWN_CLUSTER), **STOCK)
def test_waiting(scheduler, pool):
    """Work MUST wait for a Terminating pod."""
    pool.require(nodes=1, gpus=2)
    (node,) = pool.use(1)
    (holder,) = scheduler.fill([node], leave=1)
    leaving = scheduler.run(Work(stays_terminating=True, priority=Priority.PROTECTED, name="leaving"))
    waiting = scheduler.expect_refused(Work(nodes=(node,)))

    leaving.delete()
    eventually(leaving.is_terminating & waiting.is_refused & waiting.is_refused_for("Insufficient"))
    consistently(waiting.is_unassigned & waiting.holds_no_gpus & holder.stays_as_it_is(), windows=0.1)
    consistently(~waiting.is_running, until=leaving.is_terminating | leaving.is_gone)
    assert "Insufficient" in waiting.refusal

    leaving.force_delete()
    eventually(waiting.has_correct_metadata)
    assert (waiting.nodes, waiting.pods) == ([node], waiting.running)
    assert isinstance(waiting.log(waiting.pods[0]), str)


@pytest.mark.check("OLD-003", level="MUST", needs=(Ability.FAKE_NODES, Ability.OWN_CLUSTER), **STOCK)
def test_nodes_and_kinds(component, scheduler, pool):
    """Work MUST go where it may."""
    first, second = pool.reshape(4, 4)
    pool.alter(first, cards=5, unhealthy=1)
    pool.label(first, {ZONE: "a"})
    pool.cordon(second)
    here = {"selector": {ZONE: "a"}, "tolerations": (pool.taint(first, "NoSchedule"),), "pin_to_pool": False}
    component.afterwards(lambda: None)

    shape = {"more_containers": (1,), "init_gpus": 1, "sidecar_gpus": 1, "one_per_node": True}
    eventually(scheduler.submit(Work(kind="native", exit_code=0, **shape, **here)).is_finished)
    scheduler.run(Work(kind="job", gpus=0, command="true", image="", priority=Priority.HIGH, **here))
    scheduler.run(Work(kind="statefulset", priority=Priority.LOW, **here))
    replicas = scheduler.run(Work(kind="deployment", **here))
    replicas.scale(2)
    eventually(replicas.runs(2))
    assert replicas.lose_a_pod()


@pytest.mark.check("OLD-004", level="MUST", needs=(Feature.VOLUMES, Ability.OWN_CLUSTER), **STOCK)
def test_volumes(scheduler, volumes):
    """Work MUST follow its volume."""
    claim = volumes.claim()
    work = scheduler.submit(Work(claims=(claim.name,)))
    eventually(claim.has_selected_node)
    claim.fail()
    eventually(claim.has_selected_node)

    claim.provision()

    eventually(work.is_running)
    volumes.claim().delete()


@pytest.mark.check("OLD-005", level="MUST", needs=(Feature.TOPOLOGY, Ability.RESTART), with_components="kubernetes")
def test_queues_and_helm(component, scheduler):
    """A gang MUST run after an upgrade and a restart."""
    component.upgrade({"controllerManager": {"manager": {"logLevel": 1}}})
    component.restart()

    scheduler.run(Work(pods=2, gang=True, queue=scheduler.queue(2, 3), same_domain=""))
    component.scheduler("kubernetes").run(Work())


@pytest.mark.check("OLD-006", needs=(Feature.DOMAINS, Ability.OWN_CLUSTER, Ability.FAKE_NODES), kinds="job")
def test_documented_members(component, scheduler, pool, cluster, volumes, topology, shares, settings, job_kind):
    """Every member that the API reference shows MUST exist."""
    queue = scheduler.queue(1)
    subjects = locals() | {
        "workload": scheduler.run(Work(kind=job_kind)),
        "claim": volumes.claim(),
        "admission_check": scheduler.add_admission_check(queue),
    }
    members = json.loads(Path(__file__).with_name("names.json").read_text())["members"]

    assert [
        f"{owner}.{name}" for owner in members for name in members[owner].split() if name not in dir(subjects[owner])
    ] == []
