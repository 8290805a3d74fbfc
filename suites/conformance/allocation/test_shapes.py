"""A pod's GPUs are counted right, whichever containers ask for them and whatever made the pod."""

import pytest

from gpu_conformance import Ability, Work, eventually

SIDECARS = "https://kubernetes.io/docs/concepts/workloads/pods/sidecar-containers/#resource-sharing-within-containers"
RESOURCES = "https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/#how-pods-with-resource-requests-are-scheduled"
RUN_DEPLOYMENTS = "https://kueue.sigs.k8s.io/docs/tasks/run/deployment/#c-scaling"
APPS_API = "https://pkg.go.dev/k8s.io/api/apps/v1#StatefulSetSpec"
SCHEDULER = "https://kubernetes.io/docs/concepts/scheduling-eviction/kube-scheduler/#kube-scheduler"


def takes_exactly_the_node(scheduler, work):
    holder = scheduler.run(work)
    extra = scheduler.expect_refused(Work(gpus=1))

    holder.delete()
    eventually(extra.is_running)


@pytest.mark.check("ALLOC-011", source=SIDECARS)
def test_containers_add_up(scheduler, pool):
    """The GPUs of a pod's containers MUST be added up."""
    pool.use(1)
    pool.require(gpus=2)

    takes_exactly_the_node(scheduler, Work(gpus=pool.gpus - 1, more_containers=(1,)))


@pytest.mark.check("ALLOC-012", source=SIDECARS)
def test_init_container_reuses_the_gpus(scheduler, pool):
    """An init container MUST be able to use the same GPUs as the containers after it."""
    pool.use(1)

    takes_exactly_the_node(scheduler, Work(gpus=pool.gpus, init_gpus=pool.gpus))


@pytest.mark.check("ALLOC-013", source=SIDECARS)
def test_sidecar_adds_up(scheduler, pool):
    """The GPUs of a sidecar MUST be added to those of the pod's containers."""
    pool.use(1)
    pool.require(gpus=2)

    takes_exactly_the_node(scheduler, Work(gpus=pool.gpus - 1, sidecar_gpus=1))


@pytest.mark.check("ALLOC-014", source=RESOURCES)
def test_zero_gpus(scheduler, pool):
    """A pod that asks for no GPU MUST run on a node whose GPUs are all taken."""
    pool.use(1)
    scheduler.fill()

    eventually(scheduler.submit(Work(gpus=0)).is_running)


@pytest.mark.check("ALLOC-015", source=RESOURCES)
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


@pytest.mark.check("ALLOC-016", needs=Ability.OWN_CLUSTER, source=RUN_DEPLOYMENTS)
def test_deployment_scales(scheduler, pool):
    """A Deployment that is scaled to zero MUST free its GPUs, and get them again when it is scaled back."""
    scales_to_zero_and_back(scheduler, pool, "deployment")


@pytest.mark.check("ALLOC-017", needs=Ability.OWN_CLUSTER, source=APPS_API)
def test_statefulset_scales(scheduler, pool):
    """A StatefulSet that is scaled to zero MUST free its GPUs, and get them again when it is scaled back."""
    scales_to_zero_and_back(scheduler, pool, "statefulset")


@pytest.mark.check("ALLOC-019", source=SCHEDULER)
def test_deleted_while_waiting(scheduler, pool):
    """Work that is deleted while it waits MUST NOT be given GPUs afterwards."""
    pool.use(1)
    (holder,) = scheduler.fill()
    scheduler.expect_refused(Work(kind="native", gpus=pool.gpus)).delete()

    holder.delete()

    scheduler.fill()
