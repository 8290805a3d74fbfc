"""The policies that spread pods over nodes, or pack them."""

import pytest

from gpu_conformance import Ability, Feature, Work

HAMI_POLICIES = (
    "https://github.com/Project-HAMi/HAMi/blob/v2.10.0/docs/develop/scheduler-policy.md#node-scheduler-policy"
)

PLACEMENT = (Feature.PLACEMENT, Ability.FAKE_NODES)


@pytest.mark.check("OPTION-006", needs=PLACEMENT, configurations="spread", source=HAMI_POLICIES)
def test_spread_over_nodes(scheduler, pool):
    """With the policy spread, each pod MUST go to an empty node while there is one."""
    pool.reshape(3, 3, 3)

    nodes = [scheduler.run(Work()).nodes[0] for _ in range(3)]

    assert len(set(nodes)) == 3, f"they are on {nodes}"


@pytest.mark.check("OPTION-007", needs=PLACEMENT, configurations="binpack", source=HAMI_POLICIES)
def test_pack_onto_nodes(scheduler, pool):
    """With the policy binpack, each pod MUST go to the node that is in use while that has room."""
    pool.reshape(3, 3, 3)
    scheduler.run(Work(nodes=(pool.nodes[1],)))

    nodes = [scheduler.run(Work()).nodes[0] for _ in range(2)]

    assert nodes == [pool.nodes[1]] * 2, f"they are on {nodes}"
