"""Kueue's optional features."""

import pytest

from gpu_conformance import Ability, Work, consistently, eventually

PODS_READY = "https://kueue.sigs.k8s.io/docs/tasks/manage/setup_wait_for_pods_ready/"
CONFIG_API = "https://pkg.go.dev/sigs.k8s.io/kueue/apis/config/v1beta2"
RUN_JOBS = "https://kueue.sigs.k8s.io/docs/tasks/run/jobs/#partial-admission"
ELASTIC = "https://kueue.sigs.k8s.io/docs/concepts/elastic_workload/#lifecycle"


@pytest.mark.check(
    "OPTION-001",
    components="kueue",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    configurations="wait-for-pods-ready",
    source=PODS_READY,
)
def test_work_that_is_not_ready_is_requeued(scheduler, pool):
    """Admitted work whose pods are not ready in time MUST give up its quota, and MUST run later if it can."""
    closed, other = pool.use(2)
    pool.cordon(closed)
    queue = scheduler.queue(quota=1)
    stuck = scheduler.submit(Work(kind="job", queue=queue, nodes=(closed,)))
    eventually(stuck.is_refused_for("PodScheduled=False"))

    scheduler.run(Work(kind="job", queue=queue, nodes=(other,))).delete()

    pool.cordon(closed, False)
    eventually(stuck.is_running)


@pytest.mark.check(
    "OPTION-002",
    components="kueue",
    needs=Ability.OWN_CLUSTER,
    configurations="manage-all-jobs",
    source=f"{CONFIG_API}#Configuration",
)
def test_job_without_a_queue(scheduler):
    """A job that names no queue MUST NOT bypass admission."""
    job = scheduler.submit_without_queue(Work(kind="job"))

    eventually(job.is_refused)
    scheduler.catch_up()

    consistently(job.is_gone)


@pytest.mark.check(
    "OPTION-003", components="kueue", needs=Ability.OWN_CLUSTER, configurations="partial-admission", source=RUN_JOBS
)
def test_partial_admission(scheduler, pool):
    """A job that accepts fewer pods MUST get as many as its quota has room for, and none if that is too few."""
    pool.require(gpus=3)
    at_least_two = {"kind": "job", "pods": 4, "annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}}
    scheduler.expect_refused(Work(queue=scheduler.queue(quota=1), **at_least_two))

    job = scheduler.submit(Work(queue=scheduler.queue(quota=3), **at_least_two))

    eventually(job.runs(3))
    consistently(job.runs(3))


@pytest.mark.check(
    "OPTION-004",
    components="kueue",
    needs=Ability.OWN_CLUSTER,
    configurations="mapped-resources",
    source=f"{CONFIG_API}#Resources",
)
def test_excluded_resource(scheduler):
    """A resource that is excluded MUST need no quota, while any other still does."""
    scheduler.expect_refused(Work(kind="job", resources={"memory": "1Mi"}))

    eventually(scheduler.submit(Work(kind="job", resources={"ephemeral-storage": "1Mi"})).is_running)


@pytest.mark.check(
    "OPTION-005",
    components="kueue",
    needs=Ability.OWN_CLUSTER,
    configurations="mapped-resources",
    source=f"{CONFIG_API}#Resources",
)
def test_transformed_resource(scheduler):
    """A resource that is transformed MUST be charged as what it is transformed into."""
    queue = scheduler.queue(quota=1)
    as_one_gpu = scheduler.run(Work(kind="job", gpus=0, resources={"cpu": "1"}, queue=queue))
    extra = scheduler.expect_refused(Work(kind="job", queue=queue))

    as_one_gpu.delete()

    eventually(extra.is_running)


@pytest.mark.check(
    "OPTION-015", components="kueue", needs=Ability.OWN_CLUSTER, configurations="elastic-jobs", source=ELASTIC
)
def test_elastic_job(scheduler):
    """An elastic job MUST keep its pods as it grows, grow only within its quota, and return quota as it shrinks."""
    queue = scheduler.queue(quota=3)
    other = scheduler.run(Work(kind="job", queue=queue))
    job = scheduler.run(Work(kind="job", elastic=True, queue=queue))
    keeps_its_pod = job.stays_as_it_is()

    job.scale(3)
    eventually(job.is_refused)
    consistently(keeps_its_pod & job.runs(1))
    other.delete()
    eventually(job.is_running & keeps_its_pod)

    waiting = scheduler.expect_refused(Work(kind="job", gpus=2, queue=queue))
    job.scale(1)
    eventually(job.runs(1) & waiting.is_running)
