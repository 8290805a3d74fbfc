"""Each job controller by itself, with the default scheduler."""

import pytest

from gpu_conformance import Feature, Work, consistently, eventually

CONTROLLERS = "https://kubernetes.io/docs/concepts/architecture/controller/#control-via-api-server"
JOBSET_API = "https://pkg.go.dev/sigs.k8s.io/jobset/api/jobset/v1alpha2#ReplicatedJob"
MPI_API = "https://pkg.go.dev/github.com/kubeflow/mpi-operator/pkg/apis/kubeflow/v2beta1#RunPolicy"


@pytest.mark.check("CONTROLLER-001", needs=Feature.JOBS, source=CONTROLLERS)
def test_makes_and_removes_pods(scheduler, job_kind):
    """A job controller MUST create a job's pods, and delete them with the job, without crashing."""
    job = scheduler.run(Work(kind=job_kind, pods=2))

    job.delete()


def only_the_first_stage_has_pods(job, blockers):
    eventually(job.is_refused)
    consistently(job.has_pods(1), windows=2)

    blockers[0].delete()
    eventually(job.is_running)


@pytest.mark.check("CONTROLLER-002", needs=Feature.JOBS, kinds=("jobset", "lws", "mpi"), source=JOBSET_API)
def test_stages_keep_their_order(scheduler, pool, job_kind):
    """A job that starts in stages MUST NOT get the pods of its second stage until those of the first are ready."""
    pool.require(gpus=2)
    blockers = scheduler.fill()

    only_the_first_stage_has_pods(scheduler.submit(Work(kind=job_kind, pods=2, in_stages=True)), blockers)


@pytest.mark.check("CONTROLLER-003", needs=Feature.JOBS, kinds=("jobset", "mpi"), source=JOBSET_API)
def test_stages_keep_their_order_when_resumed(scheduler, pool, job_kind):
    """A job that is created suspended, as under a queue, MUST keep the order of its stages when it is resumed."""
    pool.require(gpus=2)
    blockers = scheduler.fill()
    job = scheduler.submit(Work(kind=job_kind, pods=2, in_stages=True, suspended=True))
    consistently(job.is_gone)

    job.resume()

    only_the_first_stage_has_pods(job, blockers)


@pytest.mark.check("CONTROLLER-004", needs=Feature.JOBS, kinds=("jobset", "ray", "mpi"), source=MPI_API)
def test_suspend_and_resume(scheduler, job_kind):
    """A running job that is suspended MUST lose all its pods, and MUST get them all back when it is resumed."""
    job = scheduler.run(Work(kind=job_kind, pods=2))

    job.suspend()
    eventually(job.is_gone)

    job.resume()
    eventually(job.is_running)
