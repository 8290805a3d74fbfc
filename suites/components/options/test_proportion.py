"""Volcano's plugin `proportion`."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

VOLCANO_QUEUES = "https://github.com/volcano-sh/volcano/blob/v1.15.1/docs/design/queue/queue.md#scheduler"


@pytest.mark.check(
    "OPTION-016",
    components="volcano",
    needs=(Feature.QUEUE_WEIGHTS, Ability.OWN_CLUSTER),
    configurations="proportion",
    source=VOLCANO_QUEUES,
)
def test_shares_by_weight(scheduler, pool):
    """Competing queues MUST divide the cluster by their weights, and MUST get what another queue stops asking for."""
    pool.require(gpus=8)
    total = pool.gpus_in_cluster  # the weights add up to this, so each unit is one GPU
    light, heavy, rest = (scheduler.queue(0, total, weight=weight) for weight in (1, 3, total - 4))
    demands = ((light, 4), (heavy, 4), (rest, total - 4))  # so that it does not matter whose pods come first
    nowhere = {"no-such": "node"}
    waiting = [scheduler.expect_refused(Work(gpus=gpus, queue=queue, selector=nowhere)) for queue, gpus in demands]

    one, three = (scheduler.submit(Work(pods=4, queue=queue)) for queue in (light, heavy))

    eventually(one.runs(1) & one.is_refused & three.runs(3) & three.is_refused)
    consistently(one.runs(1) & three.runs(3))
    waiting[-1].delete()
    eventually(one.is_running & three.is_running)
