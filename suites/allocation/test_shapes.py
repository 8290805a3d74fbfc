"""A pod's GPUs are counted right, whichever containers ask for them and whatever made the pod."""

import pytest

from gpu_conformance import Ability, Work, consistently, eventually


def takes_exactly_the_node(scheduler, work):
    holder = scheduler.run(work)
    extra = scheduler.expect_refused(Work(gpus=1))

    holder.delete()
    eventually(extra.is_running)


@pytest.mark.check("ALLOC-011", level="MUST")
def test_containers_add_up(scheduler, pool):
    """The GPUs of a pod's containers MUST be added up."""
    pool.use(1)
    pool.require(gpus=2)

    takes_exactly_the_node(scheduler, Work(gpus=pool.gpus - 1, more_containers=(1,)))


@pytest.mark.check("ALLOC-012", level="MUST")
def test_init_container_reuses_the_gpus(scheduler, pool):
    """An init container MUST be able to use the same GPUs as the containers after it."""
    pool.use(1)

    takes_exactly_the_node(scheduler, Work(gpus=pool.gpus, init_gpus=pool.gpus))


@pytest.mark.check("ALLOC-021", level="SHOULD")
def test_gpu_in_an_init_container_alone(scheduler):
    """A pod whose only GPU is that of an init container SHOULD run."""
    scheduler.run(Work(gpus=0, init_gpus=1))


@pytest.mark.check("ALLOC-013", level="MUST")
def test_sidecar_adds_up(scheduler, pool):
    """The GPUs of a sidecar MUST be added to those of the pod's containers."""
    pool.use(1)
    pool.require(gpus=2)

    takes_exactly_the_node(scheduler, Work(gpus=pool.gpus - 1, sidecar_gpus=1))


@pytest.mark.check("ALLOC-014", level="MUST")
def test_zero_gpus(scheduler, pool):
    """A pod that asks for no GPU MUST run on a node whose GPUs are all taken."""
    pool.use(1)
    scheduler.fill()

    eventually(scheduler.submit(Work(gpus=0)).is_running)


@pytest.mark.check("ALLOC-015", level="MUST")
def test_job_frees_its_gpus(scheduler, pool):
    """A Job MUST run to completion, and its GPUs MUST then be handed out again."""
    pool.use(1)
    job = scheduler.submit(Work(kind="native", gpus=pool.gpus, exit_code=0))
    eventually(job.is_finished)

    scheduler.fill()


def scales_to_zero_and_back(scheduler, pool, kind):
    pool.use(1)
    pool.require(gpus=2)
    replicas = scheduler.run(Work(kind=kind, pods=2, gpus=pool.gpus // 2))

    replicas.scale(0)
    eventually(replicas.is_gone)
    scheduler.run(Work(gpus=pool.gpus)).delete()

    replicas.scale(2)
    eventually(replicas.is_running)


@pytest.mark.check("ALLOC-016", level="MUST", needs=Ability.OWN_CLUSTER)
def test_deployment_scales(scheduler, pool):
    """A Deployment that is scaled to zero MUST free its GPUs, and get them again when it is scaled back."""
    scales_to_zero_and_back(scheduler, pool, "deployment")


@pytest.mark.check("ALLOC-017", level="MUST", needs=Ability.OWN_CLUSTER)
def test_statefulset_scales(scheduler, pool):
    """A StatefulSet that is scaled to zero MUST free its GPUs, and get them again when it is scaled back."""
    scales_to_zero_and_back(scheduler, pool, "statefulset")


@pytest.mark.check("ALLOC-018", level="MUST", needs=Ability.OWN_CLUSTER)
def test_scaled_to_zero_while_waiting(scheduler, pool):
    """A workload that is scaled to zero while it waits MUST NOT be given GPUs afterwards."""
    pool.use(1)
    pool.require(gpus=2)
    (holder,) = scheduler.fill()
    replicas = scheduler.expect_refused(Work(kind="statefulset", pods=2, gpus=pool.gpus // 2))

    replicas.scale(0)
    eventually(replicas.is_gone)
    consistently(replicas.is_gone, windows=2)  # until the scaling has stopped causing events
    successor = scheduler.expect_refused(Work(gpus=pool.gpus))  # behind it in line: new work could jump the queue
    holder.delete()

    eventually(successor.is_running)


@pytest.mark.check("ALLOC-019", level="MUST")
def test_deleted_while_waiting(scheduler, pool):
    """Work that is deleted while it waits MUST NOT be given GPUs afterwards."""
    pool.use(1)
    (holder,) = scheduler.fill()
    scheduler.expect_refused(Work(kind="native", gpus=pool.gpus)).delete()

    holder.delete()

    scheduler.fill()
