"""Kueue lets a job change its queue while it is suspended."""

import pytest

from gpu_conformance import Feature, Work, eventually

JOB_VALIDATION = "https://github.com/kubernetes-sigs/kueue/blob/v0.19.2/pkg/controller/jobframework/validation.go"

JOBS = (Feature.JOB_KINDS, Feature.QUOTA)


def queue_of(scheduler, pool, gpus):
    pool.require(gpus=gpus)
    return scheduler.queue(quota=gpus)


@pytest.mark.check(
    "JOB-017", components="kueue", needs=JOBS, kinds=("job", "jobset", "ray", "mpi"), source=JOB_VALIDATION
)
def test_queue_label_of_waiting_job(scheduler, pool, job_kind):
    """A waiting job that is given another queue MUST run there, and be charged there alone."""
    small, large = scheduler.queue(quota=1), queue_of(scheduler, pool, 2)
    job = scheduler.expect_refused(Work(kind=job_kind, pods=2, queue=small))

    assert not job.relabel(large)

    eventually(job.is_running)
    scheduler.run(Work(queue=small))
