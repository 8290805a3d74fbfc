"""CPU and memory requests count beside GPUs, in every form that a pod can give them."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

RESOURCES = "https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
SIDECARS = "https://kubernetes.io/docs/concepts/workloads/pods/sidecar-containers/#resource-sharing-within-containers"
CLUSTER_QUEUE = "https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/"
WORKLOAD = "https://kueue.sigs.k8s.io/docs/concepts/workload/"

# These checks take all of a node's CPU, which others may need on a shared cluster.
FILLING = Ability.OWN_CLUSTER


def waits_for_the_node(scheduler, pool, resource, field):
    """Each of two pods asks for more than half of what the node has."""
    (node,) = pool.use(1)
    pool.require(gpus=2)
    scheduler.default_queue(resource)
    second_waits(scheduler, Work(**{field: {resource: str(pool.free(node, resource) // 2 + 1)}}))


def waits_for_the_queue(scheduler, pool, resource, field):
    """Each of two pods asks for two thirds of the queue's limit."""
    pool.require(gpus=2)
    limit, asked = {"cpu": ("300m", "200m"), "memory": ("300M", "200M")}[resource]
    queue = scheduler.queue(quota=2, resources={resource: limit})
    if not field:
        scheduler.default_requests(**{resource: asked})
    second_waits(scheduler, Work(kind="job", queue=queue, **({field: {resource: asked}} if field else {})))


def second_waits(scheduler, work):
    first = scheduler.run(work)
    second = scheduler.expect_refused(work)

    first.delete()
    eventually(second.is_running)


@pytest.mark.check("RESOURCE-001", needs=FILLING, source=f"{RESOURCES}#how-pods-with-resource-requests-are-scheduled")
def test_cpu_counts_on_the_node(scheduler, pool):
    """A pod MUST wait while its node has free GPUs and too little CPU."""
    waits_for_the_node(scheduler, pool, "cpu", "resources")


@pytest.mark.check("RESOURCE-002", needs=FILLING, source=f"{RESOURCES}#how-pods-with-resource-requests-are-scheduled")
def test_memory_counts_on_the_node(scheduler, pool):
    """A pod MUST wait while its node has free GPUs and too little memory."""
    waits_for_the_node(scheduler, pool, "memory", "resources")


@pytest.mark.check("RESOURCE-003", needs=FILLING, source=f"{RESOURCES}#pod-level-resource-specification")
def test_pod_level_resources_on_the_node(scheduler, pool):
    """Pod-level resource requests MUST count against the pod's node."""
    waits_for_the_node(scheduler, pool, "cpu", "pod_resources")


@pytest.mark.check("RESOURCE-004", needs=FILLING, source=SIDECARS)
def test_overhead_on_the_node(scheduler, pool):
    """The overhead of a pod's RuntimeClass MUST count against its node."""
    waits_for_the_node(scheduler, pool, "cpu", "overhead")


@pytest.mark.check("RESOURCE-005", needs=Feature.QUOTA, source=f"{CLUSTER_QUEUE}#flavors-and-resources")
def test_cpu_limit_of_a_queue(scheduler, pool):
    """A job MUST wait while its queue has free GPUs and too little CPU."""
    waits_for_the_queue(scheduler, pool, "cpu", "resources")


@pytest.mark.check("RESOURCE-006", needs=Feature.QUOTA, source=f"{CLUSTER_QUEUE}#flavors-and-resources")
def test_memory_limit_of_a_queue(scheduler, pool):
    """A job MUST wait while its queue has free GPUs and too little memory."""
    waits_for_the_queue(scheduler, pool, "memory", "resources")


@pytest.mark.check("RESOURCE-007", needs=Feature.QUOTA, source=f"{WORKLOAD}#pod-level-resources")
def test_pod_level_resources_in_the_queue(scheduler, pool):
    """Pod-level resource requests MUST be charged to the pod's queue."""
    waits_for_the_queue(scheduler, pool, "cpu", "pod_resources")


@pytest.mark.check(
    "RESOURCE-008", needs=(Feature.QUOTA, Ability.OWN_CLUSTER), source=f"{WORKLOAD}#requests-values-adjustment"
)
def test_overhead_in_the_queue(scheduler, pool):
    """The overhead of a pod's RuntimeClass MUST be charged to its queue."""
    waits_for_the_queue(scheduler, pool, "cpu", "overhead")


@pytest.mark.check(
    "RESOURCE-009", needs=(Feature.QUOTA, Ability.OWN_CLUSTER), source=f"{WORKLOAD}#requests-values-adjustment"
)
def test_limit_range_in_the_queue(scheduler, pool):
    """The default requests that a LimitRange gives a pod MUST be charged to its queue."""
    waits_for_the_queue(scheduler, pool, "cpu", None)


@pytest.mark.check("RESOURCE-010", needs=Feature.QUOTA, source=f"{CLUSTER_QUEUE}#queueing-strategy")
def test_no_gpu_in_a_full_gpu_queue(scheduler):
    """Work that asks for no GPU MUST run in a queue whose GPUs are all in use, past work that waits for one."""
    queue = scheduler.queue(quota=1, resources={"cpu": "1"})
    scheduler.run(Work(queue=queue))
    scheduler.expect_refused(Work(queue=queue))

    scheduler.run(Work(gpus=0, queue=queue, resources={"cpu": "100m"}))
