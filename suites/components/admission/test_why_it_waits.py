"""The documented reasons why Kueue does not admit a job, or sends it to certain nodes."""

import pytest

from gpu_conformance import Ability, Work, consistently, eventually

JOB_TROUBLESHOOTING = "https://kueue.sigs.k8s.io/docs/tasks/troubleshooting/troubleshooting_jobs/#misconfigured-localqueues-or-clusterqueues"
QUEUE_TROUBLESHOOTING = "https://kueue.sigs.k8s.io/docs/tasks/troubleshooting/troubleshooting_queues/#why-no-workloads-are-admitted-in-the-clusterqueue"
CLUSTER_QUEUE = "https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#flavors-and-resources"
ADMISSION = "https://kueue.sigs.k8s.io/docs/concepts/admission/"
ELASTIC = "https://kueue.sigs.k8s.io/docs/concepts/elastic_workload/#feature-gate"

POOL = "gpu-conformance.io/flavor"


def submit_without(scheduler, queue, kind, message):
    """Creates all of the queue but its object of this kind, and shows that a job waits with this message."""
    scheduler.create_queue(queue, without=kind)
    job = scheduler.submit(Work(kind="job", queue=queue))

    # Kueue's feature UnadmittedWorkloadsObservability divides the first reason into the other two.
    eventually(
        job.is_refused_for("Inadmissible") | job.is_refused_for("Misconfigured") | job.is_refused_for("Suspended")
    )
    eventually(job.is_refused_for(message))
    consistently(job.is_gone)
    return job


@pytest.mark.smoke
@pytest.mark.check("ADMIT-001", components="kueue", source=JOB_TROUBLESHOOTING)
def test_missing_local_queue(scheduler):
    """A job whose LocalQueue is missing MUST wait with a reason that names it, and run once it exists."""
    queue = scheduler.queue(quota=1, create=False)
    job = submit_without(scheduler, queue, "LocalQueue", f"LocalQueue {queue.name} doesn't exist")

    scheduler.create_queue(queue)

    eventually(job.is_running)


@pytest.mark.check("ADMIT-002", components="kueue", source=JOB_TROUBLESHOOTING)
def test_missing_cluster_queue(scheduler):
    """A job whose ClusterQueue is missing MUST wait with a reason that names it, and run once it exists."""
    queue = scheduler.queue(quota=1, create=False)
    job = submit_without(scheduler, queue, "ClusterQueue", f"ClusterQueue {queue.name} doesn't exist")

    scheduler.create_queue(queue)

    eventually(job.is_running)


@pytest.mark.check("ADMIT-003", components="kueue", source=QUEUE_TROUBLESHOOTING)
def test_missing_flavor(scheduler, pool):
    """A job whose ResourceFlavor is missing MUST wait while its queue names the flavor, and run once it exists."""
    queue = scheduler.queue(quota=1, flavors=(pool.common_labels,), create=False)  # the flavor is named after the queue
    job = submit_without(scheduler, queue, "ResourceFlavor", f"ClusterQueue {queue.name} is inactive")

    def queue_names_the_flavor():
        """The ClusterQueue's condition Active names the missing ResourceFlavor."""
        return f"missing ResourceFlavor(s): {queue.name}" in scheduler.queue_is_ready(queue).look().state

    eventually(queue_names_the_flavor)

    scheduler.create_queue(queue)
    eventually(job.is_running)


@pytest.mark.check("ADMIT-006", components="kueue", needs=Ability.FAKE_NODES, source=CLUSTER_QUEUE)
def test_first_flavor_that_fits_wins(scheduler, pool):
    """A job MUST get the first listed flavor that has room for it."""
    a, b = pool.use(2)
    pool.label(a, {POOL: "a"})
    pool.label(b, {POOL: "b"})
    queue = scheduler.queue(quota=1, flavors=({POOL: "b"}, {POOL: "a"}))

    first, second = (scheduler.run(Work(kind="job", queue=queue)) for _ in range(2))

    assert (first.nodes, second.nodes) == ([b], [a])


@pytest.mark.check("ADMIT-007", components="kueue", source=ADMISSION)
def test_quota_beyond_capacity(scheduler, pool):
    """Where quota exceeds the real GPUs, a job MUST be admitted, and only the pods that fit MUST start."""
    pool.use(1)
    job = scheduler.submit(Work(kind="job", pods=2, gpus=pool.gpus, queue=scheduler.queue(quota=2 * pool.gpus)))

    eventually(job.runs(1) & job.is_refused_for("PodScheduled=False"))
    consistently(job.runs(1))


@pytest.mark.check("ADMIT-012", components="kueue", needs=Ability.OWN_CLUSTER, source=ELASTIC)
def test_feature_gate_that_is_off(scheduler):
    """An elastic job MUST be treated as an ordinary job if its feature gate is off, and only then.

    With the feature on, Kueue puts a scheduling gate into the pod template.
    """
    is_on = scheduler.has_elastic_jobs

    elastic = scheduler.run(Work(kind="job", elastic=True))

    gates = elastic.objects[0]["spec"]["template"]["spec"].get("schedulingGates")
    assert bool(gates) == is_on, f"elastic jobs are {'on' if is_on else 'off'}, and its scheduling gates are {gates}"
