"""The rules of gangs, quota, release and preemption hold for a leader and its workers, whatever the kind of job."""

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

KAI_GROUPER = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/developer/pod-grouper.md#background-gang-scheduling"
WORKLOAD = "https://kueue.sigs.k8s.io/docs/concepts/workload/#resource-requests"
PREEMPTION = "https://kubernetes.io/docs/concepts/scheduling-eviction/pod-priority-preemption/#preemption"
KAI_ELASTIC = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/elastic/README.md"

KINDS = ("jobset", "lws", "ray", "mpi")
EVICTION = (Feature.JOB_KINDS, Feature.PREEMPTION, Ability.OWN_CLUSTER, Ability.FAKE_NODES)


def leader_and_worker(kind, **options):
    """Returns a job of three GPUs: one for its leader, and two for its worker."""
    return Work(kind=kind, pods=2, leader_gpus=1, gpus=2, gang=True, **options)


@pytest.mark.check(
    "JOB-001", needs=Feature.JOB_KINDS, kinds=("pod", *KINDS), supports="gang_scheduling", source=KAI_GROUPER
)
def test_gang_of_two_sizes(scheduler, pool, job_kind):
    """A leader and its larger workers MUST get none of their GPUs while they cannot get all of them."""
    pool.require(gpus=3)
    pool.use(1)
    scheduler.fill(leave=3)
    blocker = scheduler.run(Work())

    job = scheduler.expect_refused(leader_and_worker(job_kind))

    blocker.delete()
    eventually(job.is_running)
    eventually(job.has_correct_metadata)


@pytest.mark.check("JOB-002", needs=(Feature.JOB_KINDS, Feature.QUOTA), kinds=("pod", *KINDS), source=WORKLOAD)
def test_quota_counts_leader_and_workers(scheduler, pool, job_kind):
    """A queue MUST be charged for exactly a job's leader and workers, and MUST give a job beyond its limit nothing."""
    pool.require(gpus=4)
    queue = scheduler.queue(quota=3)
    holder = scheduler.run(Work(queue=queue))
    job = scheduler.expect_refused(leader_and_worker(job_kind, queue=queue))

    holder.delete()

    eventually(job.is_running)
    scheduler.expect_refused(Work(queue=queue))


@pytest.mark.check("JOB-003", needs=(Feature.JOB_KINDS, Feature.QUOTA), kinds=KINDS, source=WORKLOAD)
def test_deleted_job_returns_everything(scheduler, pool, job_kind):
    """The GPUs and the quota of a job that was deleted MUST be handed out again, and no record of it MUST remain."""
    pool.require(gpus=3)
    pool.use(1)
    queue = scheduler.queue(quota=pool.gpus)
    job = scheduler.run(leader_and_worker(job_kind, queue=queue))

    job.delete()

    scheduler.run(Work(gpus=pool.gpus, queue=queue))
    eventually(job.has_left_no_trace)


@pytest.mark.check("JOB-004", needs=EVICTION, kinds=KINDS, source=PREEMPTION)
def test_job_preempts(scheduler, pool, job_kind):
    """A job of higher priority MUST preempt what its leader and workers need, and no more."""
    pool.reshape(4)
    low = scheduler.run(Work(pods=4, priority=Priority.LOW))

    job = scheduler.run(leader_and_worker(job_kind, priority=Priority.HIGH))

    eventually(low.runs(1))
    consistently(low.runs(1) & job.stays_as_it_is())


@pytest.mark.check("JOB-005", needs=EVICTION, kinds=("native", *KINDS), source=KAI_ELASTIC)
def test_gang_is_preempted_whole(component, scheduler, pool, job_kind):
    """A gang that is preempted MUST lose all its pods, and MUST run whole again once there is room."""
    pool.reshape(3)
    job = scheduler.run(Work(kind=job_kind, pods=3, gang=True, priority=Priority.LOW))

    high = scheduler.run(Work(priority=Priority.HIGH))
    eventually(job.holds_no_gpus)

    high.delete()
    eventually(job.is_running, component.slow_seconds)  # the Job controller backs off
