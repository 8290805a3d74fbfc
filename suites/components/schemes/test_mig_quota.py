"""How KAI charges a queue for MIG instances."""

import pytest

from gpu_conformance import Feature, Work, eventually

BALANCED = ("1g.10gb", "1g.10gb", "2g.20gb", "3g.40gb")


@pytest.mark.check("MIG-005", level="SHOULD", components="kai", needs=Feature.QUOTA, devices="mig")
def test_instance_is_charged_by_its_size(scheduler, pool):
    """An instance of N compute slices SHOULD cost its queue N GPUs."""
    (node,) = pool.use(1)
    queue = scheduler.queue(quota=3)
    pool.partition(node, BALANCED)
    large = scheduler.run(Work(devices="mig-3g.40gb", queue=queue))
    small = scheduler.expect_refused(Work(queue=queue))

    large.delete()

    eventually(small.is_running)
