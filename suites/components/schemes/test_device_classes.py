"""Kueue's quota for DRA device classes."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

CLUSTER_QUEUE = "https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/"


@pytest.mark.check(
    "DRA-012",
    components="kueue",
    needs=(Feature.QUOTA, Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    profile="dra",
    source=CLUSTER_QUEUE,
)
def test_class_without_quota(scheduler, pool):
    """Work that claims a device class MUST NOT be admitted until DRA is set up and its queue has quota for it."""
    (node,) = pool.use(1)
    queue = scheduler.queue(quota=1)
    pool.offer_as(node, "dra", 2)
    job = scheduler.expect_refused(Work(kind="job", gpus=2, devices="dra", queue=queue))

    scheduler.edit_queue(queue, quota=2, limit=2, resources={"gpu.nvidia.com": "2"})

    is_not_set_up = job.is_refused_for("feature gate is not enabled") | job.is_refused_for("is not mapped")
    eventually(job.is_running | is_not_set_up)
