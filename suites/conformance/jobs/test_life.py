"""From a job's start to its end, it runs if it fits, and its queue is charged for what it holds."""

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

KAI_ELASTIC = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/elastic/README.md"
BATCH_API = "https://pkg.go.dev/k8s.io/api/batch/v1#JobSpec"
WORKLOAD = "https://kueue.sigs.k8s.io/docs/concepts/workload/"
KAI_GROUPER = (
    "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/developer/pod-grouper.md#jobset-grouping"
)
RUN_LWS = "https://kueue.sigs.k8s.io/docs/tasks/run/leaderworkerset/#c-scaling"
LWS_API = "https://pkg.go.dev/sigs.k8s.io/lws/api/leaderworkerset/v1#RolloutStrategyType"
KAI_QUEUES = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/queues/README.md#queue-attributes"

JOBS = (Feature.JOB_KINDS, Feature.QUOTA)
EVICTION = (*JOBS, Feature.PREEMPTION, Ability.OWN_CLUSTER, Ability.FAKE_NODES)


def expect_charged(scheduler, condition, within=None):
    eventually(condition & scheduler.reports_true_usage, within)


def queue_of(scheduler, pool, gpus):
    pool.require(gpus=gpus)
    return scheduler.queue(quota=gpus)


@pytest.mark.check("JOB-006", needs=Feature.GANG_MINIMUM, kinds=("pod", "native", "mpi"), source=KAI_ELASTIC)
def test_minimum_below_the_size(scheduler, pool, job_kind):
    """A gang MUST wait until its minimum fits, and then run although a spare member cannot be placed."""
    pool.require(gpus=3)
    pool.use(1)
    scheduler.fill(leave=3)
    first, second = scheduler.run(Work()), scheduler.run(Work())
    job = scheduler.expect_refused(Work(kind=job_kind, pods=3, gang=True, minimum=2))

    first.delete()
    expect_charged(scheduler, job.runs(2))
    consistently(job.stays_as_it_is())

    second.delete()
    eventually(job.is_running)


@pytest.mark.check("JOB-007", needs=JOBS, kinds="native", source=BATCH_API)
def test_member_succeeds(scheduler, pool, job_kind):
    """When one member of a gang succeeds, the others MUST keep running."""
    job = scheduler.run(
        Work(kind=job_kind, pods=3, gang=True, ends_on_request=True, queue=queue_of(scheduler, pool, 3))
    )

    job.end(job.running[0])

    consistently(job.stays_as_it_is() & job.runs(2), seconds=scheduler.gang_grace_seconds)


@pytest.mark.check("JOB-008", needs=JOBS, kinds=("job", "jobset"), source=BATCH_API)
def test_member_fails(component, scheduler, pool, job_kind):
    """When a member of a gang that fills its queue fails, the gang MUST become whole again."""
    job = scheduler.run(
        Work(kind=job_kind, pods=3, gang=True, ends_on_request=True, queue=queue_of(scheduler, pool, 3))
    )

    job.end(job.running[0], exit_code=1)

    expect_charged(scheduler, job.is_running, component.slow_seconds)  # the Job controller backs off


@pytest.mark.check("JOB-009", needs=JOBS, kinds=("native", "jobset", "mpi"), source=f"{WORKLOAD}#dynamic-reclaim")
def test_members_finish_one_by_one(scheduler, pool, job_kind):
    """A job whose members finish one by one MUST keep the others running, and in the end return all its quota."""
    queue = queue_of(scheduler, pool, 3)
    job = scheduler.run(Work(kind=job_kind, pods=3, gang=True, ends_on_request=True, queue=queue))
    successor = scheduler.expect_refused(Work(gpus=3, queue=queue))

    for left in (2, 1, 0):
        job.end(job.running[-1])  # a launcher is the first by name
        eventually(job.runs(left))

    eventually(successor.is_running)


@pytest.mark.check("JOB-010", needs=JOBS, kinds=("job", "jobset"), source=BATCH_API)
def test_more_completions_than_parallelism(scheduler, pool, job_kind):
    """A job with more completions than pods at a time MUST run to its end."""
    job = scheduler.run(
        Work(kind=job_kind, pods=2, completions=3, ends_on_request=True, queue=queue_of(scheduler, pool, 2))
    )

    for pod in job.running:
        job.end(pod)

    eventually(job.runs(1))
    job.end(job.running[0])
    expect_charged(scheduler, job.is_finished)


@pytest.mark.check("JOB-011", needs=JOBS, kinds=("jobset", "lws", "mpi"), source=KAI_GROUPER)
def test_stages(scheduler, pool, job_kind):
    """A job that starts in stages MUST run if all of it fits."""
    scheduler.run(Work(kind=job_kind, pods=3, in_stages=True, queue=queue_of(scheduler, pool, 3)))


@pytest.mark.check(
    "JOB-012", needs=(*JOBS, Ability.OWN_CLUSTER), kinds=("job", "jobset", "ray", "mpi"), source=f"{WORKLOAD}#active"
)
def test_suspend_and_resume(scheduler, pool, job_kind):
    """A suspended job MUST hold and reserve nothing, and once it is resumed it MUST wait its turn and run whole."""
    queue = queue_of(scheduler, pool, 2)
    job = scheduler.run(Work(kind=job_kind, pods=2, gang=True, queue=queue))

    job.suspend()
    expect_charged(scheduler, job.is_gone)
    other = scheduler.run(Work(kind="native", gpus=2, queue=queue))

    job.resume()
    eventually(job.is_refused)
    other.delete()
    eventually(job.is_running)


@pytest.mark.check("JOB-013", needs=JOBS, kinds=("lws", "ray", "mpi"), source=RUN_LWS)
def test_scaling(component, scheduler, pool, job_kind):
    """A job that is scaled up MUST be charged for its new pods, and one that is scaled down MUST return their quota."""
    queue = queue_of(scheduler, pool, 4)
    job = scheduler.run(Work(kind=job_kind, pods=2, queue=queue))

    job.scale(4)
    expect_charged(scheduler, job.runs(4), component.slow_seconds)  # KubeRay may wait 30 s after deleting pods
    other = scheduler.expect_refused(Work(gpus=2, queue=queue))

    job.scale(2)
    eventually(other.is_running & job.runs(2), component.slow_seconds)


@pytest.mark.check("JOB-014", needs=JOBS, kinds="lws", source=RUN_LWS)
def test_scaling_to_zero(scheduler, pool, job_kind):
    """A job that is scaled to zero MUST hold nothing, and MUST run again whenever it is scaled up, however soon."""
    queue = queue_of(scheduler, pool, 2)
    job = scheduler.run(Work(kind=job_kind, pods=2, queue=queue))

    job.scale(0)
    eventually(job.is_gone)
    scheduler.run(Work(gpus=2, queue=queue)).delete()

    for _ in range(3):
        job.scale(2)
        eventually(job.runs(2))
        job.scale(0)
        eventually(~job.runs(2))


@pytest.mark.check("JOB-015", needs=JOBS, kinds="lws", source=LWS_API)
def test_rolling_update(scheduler, pool, job_kind):
    """A rolling update of a job that fills its queue MUST replace every pod."""
    queue = queue_of(scheduler, pool, 4)
    job = scheduler.run(Work(kind=job_kind, pods=2, queue=queue))
    job.scale(4)
    eventually(job.runs(4))

    scheduler.update(job, Work(kind=job_kind, pods=4, queue=queue, annotations={"revision": "2"}))

    def all_pods_are_new():
        """Every pod of the job is of its second revision."""
        return [pod["metadata"]["annotations"].get("revision") for pod in job.running] == ["2"] * 4

    eventually(all_pods_are_new)


@pytest.mark.check("JOB-016", needs=EVICTION, kinds=("job", "lws", "ray"), source=KAI_QUEUES)
def test_queue_label_of_running_job(scheduler, pool, job_kind):
    """A running job whose queue label is changed or removed MUST keep its pods, stay charged, and stay preemptible."""
    pool.reshape(3)
    queue = scheduler.queue(quota=2)
    job = scheduler.run(Work(kind=job_kind, pods=2, queue=queue, priority=Priority.LOW))
    untouched = job.stays_as_it_is()
    other = scheduler.expect_refused(Work(queue=queue, priority=Priority.LOW))

    for label in (scheduler.queue(quota=0), None):
        job.relabel(label)
        scheduler.catch_up()
        consistently(other.is_unassigned & untouched)

    other.delete()
    high_limit = scheduler.default_queue().limit  # Volcano does not preempt for work that would exceed the limit
    queue = scheduler.edit_queue(queue, quota=3, limit=high_limit)
    scheduler.run(Work(gpus=3, queue=queue, priority=Priority.HIGH, name="urgent"))
