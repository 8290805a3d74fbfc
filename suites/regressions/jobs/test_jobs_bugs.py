"""Reproductions of upstream bugs in handling jobs."""

import pytest

from gpu_conformance import Feature, Work, eventually

JOBS = (Feature.JOB_KINDS, Feature.QUOTA)


def queue_of(scheduler, pool, gpus):
    pool.require(gpus=gpus)
    return scheduler.queue(quota=gpus)


@pytest.mark.check("JOB-018", needs=JOBS, kinds="ray")
def test_first_workers(scheduler, pool, job_kind):
    """A job that has only its leader, and is given workers while it runs, MUST get them.

    Reproduces KUBERAY-LOST-WORKERS.
    """
    job = scheduler.run(Work(kind=job_kind, queue=queue_of(scheduler, pool, 3)))

    job.scale(3)

    eventually(job.runs(3))


@pytest.mark.check("JOB-019", level="SHOULD", components="volcano")
def test_job_that_loses_pods(scheduler):
    """A job's status SHOULD NOT grow with each pod that is replaced.

    Reproduces VOLCANO-CONDITIONS-GROW, by the rule `growth`.
    """
    job = scheduler.run(Work(kind="native", pods=2))

    for _ in range(3):
        job.lose_a_pod()
        eventually(job.is_running)
