"""What the policies of placement and preemption promise."""

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

PLACEMENT = (Feature.PLACEMENT, Ability.FAKE_NODES)
CARDS = (Feature.CARD_METRICS, Ability.FAKE_NODES)
EVICTION = (Feature.QUOTA, Ability.OWN_CLUSTER, Ability.FAKE_NODES)


@pytest.mark.check("OPTION-006", needs=PLACEMENT, configurations="spread")
def test_spread_over_nodes(scheduler, pool):
    """With the policy spread, each pod MUST go to an empty node while there is one."""
    pool.reshape(3, 3, 3)

    nodes = [scheduler.run(Work()).nodes[0] for _ in range(3)]

    assert len(set(nodes)) == 3, f"they are on {nodes}"


@pytest.mark.check("OPTION-007", needs=PLACEMENT, configurations="binpack")
def test_pack_onto_nodes(scheduler, pool):
    """With the policy binpack, each pod MUST go to the node that is in use while that has room."""
    pool.reshape(3, 3, 3)
    scheduler.run(Work(nodes=(pool.nodes[1],)))

    nodes = [scheduler.run(Work()).nodes[0] for _ in range(2)]

    assert nodes == [pool.nodes[1]] * 2, f"they are on {nodes}"


@pytest.mark.check("OPTION-008", needs=(*CARDS, Feature.SHARING), configurations="spread")
def test_spread_over_cards(scheduler, pool):
    """With the policy spread, each share MUST go to an empty card while there is one."""
    pool.reshape(3)

    cards = [scheduler.run(Work(share=0.25)).cards[0] for _ in range(3)]

    assert len(set(cards)) == 3, f"they are on {cards}"


@pytest.mark.check("OPTION-009", needs=(*CARDS, Feature.SHARING), configurations="binpack")
def test_pack_onto_cards(scheduler, pool):
    """With the policy binpack, each share MUST go to the card that is in use while that has room."""
    pool.reshape(3)

    cards = [scheduler.run(Work(share=0.25)).cards[0] for _ in range(3)]

    assert len(set(cards)) == 1, f"they are on {cards}"


@pytest.mark.check("OPTION-010", needs=CARDS, configurations="binpack")
def test_selection_by_uuid(scheduler, pool):
    """A pod that names a card MUST get that card, or wait for it."""
    _, node = pool.reshape(2, 2)
    card = pool.hardware(node).cards[0].uuid
    named = Work(annotations={"nvidia.com/use-gpuuuid": card})
    holder = scheduler.run(named)
    assert holder.cards == [card], f"it has {holder.cards}"
    second = scheduler.expect_refused(named)

    holder.delete()

    eventually(second.is_running)


@pytest.mark.check("OPTION-011", needs=CARDS, configurations="binpack")
def test_selection_by_type(scheduler, pool):
    """A pod that names a type of card MUST get a card of that type, or wait for one."""
    _, node = pool.reshape(2, 2)
    pool.alter(node, cards=1, product="NVIDIA L40S")
    named = Work(annotations={"nvidia.com/use-gputype": "L40S"})
    holder = scheduler.run(named)
    assert holder.nodes == [node], f"it is on {holder.nodes}"
    second = scheduler.expect_refused(named)

    holder.delete()

    eventually(second.is_running)


@pytest.mark.check("OPTION-012", needs=EVICTION, configurations="binpack")
def test_consolidation(scheduler, pool):
    """Work that fits only if a pod is moved MUST run, and so MUST the pod that was moved."""
    first, second = pool.reshape(2, 2)
    pool.cordon(second)
    one = scheduler.run(Work(kind="job"))
    pool.cordon(first)
    pool.cordon(second, False)
    other = scheduler.run(Work(kind="job"))
    pool.cordon(first, False)

    large = scheduler.submit(Work(gpus=2))

    eventually(large.is_running & one.is_running & other.is_running)


@pytest.mark.check("OPTION-013", needs=EVICTION, configurations="min-run-time")
def test_minimum_run_time(scheduler, pool):
    """Work MUST NOT be preempted before its minimum run time, and MUST be afterwards."""
    pool.reshape(1)
    low = scheduler.run(Work(priority=Priority.LOW))
    untouched = low.stays_as_it_is()

    high = scheduler.submit(Work(priority=Priority.HIGH))

    consistently(untouched, seconds=7)
    eventually(high.is_running)


@pytest.mark.check("OPTION-016", needs=(Feature.QUEUE_WEIGHTS, Ability.OWN_CLUSTER), configurations="proportion")
def test_shares_by_weight(scheduler, pool):
    """Queues that all want more MUST get parts of the cluster by their weights, and the rest once it is not wanted."""
    pool.require(gpus=8)
    total = pool.gpus_in_cluster  # the weights add up to this, so each unit is one GPU
    light, heavy, rest = (scheduler.queue(0, total, weight=weight) for weight in (1, 3, total - 4))
    demands = ((light, 4), (heavy, 4), (rest, total - 4))  # so that it does not matter whose pods come first
    waiting = [
        scheduler.expect_refused(Work(gpus=n, queue=queue, selector={"no-such": "node"})) for queue, n in demands
    ]

    one, three = (scheduler.submit(Work(pods=4, queue=queue)) for queue in (light, heavy))

    eventually(one.runs(1) & one.is_refused & three.runs(3) & three.is_refused)
    consistently(one.runs(1) & three.runs(3))
    waiting[-1].delete()
    eventually(one.is_running & three.is_running)
