"""KAI's shards, each of which has its own scheduler, nodes and queues."""

import pytest

from gpu_conformance import Ability, Work, eventually

SHARDS = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/operator/scheduling-shards.md#how-it-works"


@pytest.mark.check(
    "PLACE-008", components="kai", needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES), profile="quota", source=SHARDS
)
def test_shards(scheduler, pool):
    """Work MUST run only on the nodes of its queue's shard, although another shard has room."""
    common, own = pool.reshape(1, 1)
    sharded = Work(queue=scheduler.queue(quota=2, shard=scheduler.add_shard(own)))
    first = scheduler.run(sharded)
    second = scheduler.expect_refused(sharded)
    first.delete()
    eventually(second.is_running)
    assert second.nodes == [own], f"it is on {second.nodes}"
    second.delete()

    assert scheduler.run(Work()).nodes == [common]
    scheduler.expect_refused(Work())
