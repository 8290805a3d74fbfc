"""Racks and blocks. In every case, the rule `one-domain` holds work to the domain that it requires."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

TAS = "https://kueue.sigs.k8s.io/docs/concepts/topology_aware_scheduling/"
KAI_SUBGROUPS = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/topology/multilevel.md"
KAI_TOPOLOGY = (
    "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/topology/README.md#topology-constraints"
)

DOMAINS = (Feature.DOMAINS, Ability.OWN_CLUSTER, Ability.FAKE_NODES)
KINDS = (*DOMAINS, Feature.JOB_KINDS)


def gang(pods, queue, **options):
    return Work(**{"kind": "native", "pods": pods, "gpus": 2, "gang": True, "queue": queue} | options)


@pytest.mark.check("DOMAIN-001", needs=KINDS, kinds=("native", "jobset", "ray"), source=f"{TAS}#user-facing-apis")
def test_one_rack_or_nothing(scheduler, pool, topology, job_kind):
    """A gang that requires one rack MUST wait while its GPUs are free only in several, and then run in one."""
    *_, last = pool.reshape(2, 2, 2)
    queue = topology.arrange("a", "b", "b")
    blocker = scheduler.run(Work(queue=queue, nodes=(last,)))

    job = scheduler.expect_refused(gang(2, queue, kind=job_kind, same_domain=topology.rack))

    blocker.delete()
    eventually(job.is_running)


@pytest.mark.check("DOMAIN-002", level="SHOULD", needs=KINDS, kinds=("jobset", "lws"))
def test_work_that_fits_a_rack(scheduler, pool, topology, job_kind):
    """A leader and its larger workers SHOULD be placed in a rack that has room for them, however tight."""
    pool.reshape(2, 4, 3)
    queue = topology.arrange("a", "a", "a")

    scheduler.run(gang(5, queue, kind=job_kind, leader_gpus=1, same_domain=topology.rack))


@pytest.mark.check("DOMAIN-003", needs=DOMAINS, source=f"{TAS}#user-facing-apis")
def test_preferred_falls_back(scheduler, pool, topology):
    """A gang that only prefers one rack MUST run where no rack has room for it."""
    pool.reshape(2, 2, 2)
    queue = topology.arrange("a", "b", "b")

    scheduler.run(gang(3, queue, preferred_domain=topology.rack))


@pytest.mark.check("DOMAIN-004", level="SHOULD", needs=DOMAINS)
def test_preferred_uses_few_racks(scheduler, pool, topology):
    """A gang that prefers one rack SHOULD use as few racks as it can."""
    pool.reshape(2, 4, 4)
    queue = topology.arrange("a", "b", "c")

    for pods, racks in ((2, 1), (4, 2)):
        job = scheduler.run(gang(pods, queue, preferred_domain=topology.rack))
        assert len(topology.racks_of(job)) == racks, f"its {pods} pods are in {topology.racks_of(job)}"
        job.delete()


@pytest.mark.check("DOMAIN-005", needs=DOMAINS, kinds=("pod", "native"), source=KAI_SUBGROUPS)
def test_subgroups(scheduler, pool, topology, job_kind):
    """Each subgroup of a gang MUST lie within one rack, and the gang MUST wait whole until all of them can."""
    first, *_ = pool.reshape(2, 1, 2)
    queue = topology.arrange("a", "b", "c")
    blocker = scheduler.run(Work(queue=queue, nodes=(first,)))

    job = scheduler.expect_refused(gang(4, queue, kind=job_kind, gpus=1, subgroups=2, same_domain=topology.rack))

    blocker.delete()
    eventually(job.is_running)
    assert topology.racks_of(job) == {"a": 2, "c": 2}


@pytest.mark.check("DOMAIN-006", needs=DOMAINS, source=KAI_TOPOLOGY)
def test_node_without_a_rack(scheduler, pool, topology):
    """A gang that requires one rack MUST NOT use a node that is in none, and MUST run once that node joins a rack."""
    _, large = pool.reshape(2, 4)
    queue = topology.arrange("a", None)

    job = scheduler.expect_refused(gang(2, queue, same_domain=topology.rack))

    topology.move(large, "b")
    eventually(job.is_running)


@pytest.mark.check("DOMAIN-007", needs=DOMAINS, source=f"{TAS}#user-facing-apis")
def test_one_block(scheduler, pool, topology):
    """A gang that requires one block MUST wait while none has room, and run once a rack has moved so that one has."""
    *_, last = pool.reshape(2, 2, 2)
    queue = topology.arrange("x/a", "x/b", "y/c")

    job = scheduler.expect_refused(gang(3, queue, same_domain=topology.block))

    topology.move(last, "x/c")
    eventually(job.is_running)


@pytest.mark.check("DOMAIN-008", needs=DOMAINS, source=f"{TAS}#capacity-calculation")
def test_node_moves_under_running_work(scheduler, pool, topology):
    """A node that moves to another rack MUST stay taken by its running pods, and then count in its new rack."""
    _, middle, _ = pool.reshape(2, 2, 2)
    queue = topology.arrange("a", "a", "b")
    first = scheduler.run(gang(2, queue, same_domain=topology.rack))

    topology.move(middle, "b")
    second = scheduler.expect_refused(gang(2, queue, same_domain=topology.rack))
    consistently(first.stays_as_it_is() & first.is_running)

    first.delete()
    eventually(second.is_running)
    assert topology.racks_of(second) == {"b": 2}
