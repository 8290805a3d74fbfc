"""How HAMi chooses a card, by its policy or by a pod's annotations."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

HAMI_POLICIES = (
    "https://github.com/Project-HAMi/HAMi/blob/v2.10.0/docs/develop/scheduler-policy.md#gpu-scheduler-policy"
)
BY_UUID = "https://project-hami.io/docs/userguide/nvidia-device/specify-device-uuid-to-use"
BY_TYPE = "https://project-hami.io/docs/userguide/nvidia-device/specify-device-type-to-use"


@pytest.mark.check(
    "OPTION-008",
    components="hami",
    needs=(Feature.SHARING, Ability.FAKE_NODES),
    configurations="spread",
    source=HAMI_POLICIES,
)
def test_spread_over_cards(scheduler, pool):
    """With the policy spread, each share MUST go to an empty card while there is one."""
    pool.reshape(3)

    cards = [scheduler.run(Work(share=0.25)).cards[0] for _ in range(3)]

    assert len(set(cards)) == 3, f"they are on {cards}"


@pytest.mark.check(
    "OPTION-009",
    components="hami",
    needs=(Feature.SHARING, Ability.FAKE_NODES),
    configurations="binpack",
    source=HAMI_POLICIES,
)
def test_pack_onto_cards(scheduler, pool):
    """With the policy binpack, each share MUST go to the card that is in use while that has room."""
    pool.reshape(3)

    cards = [scheduler.run(Work(share=0.25)).cards[0] for _ in range(3)]

    assert len(set(cards)) == 1, f"they are on {cards}"


@pytest.mark.check("OPTION-010", components="hami", needs=Ability.FAKE_NODES, configurations="binpack", source=BY_UUID)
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


@pytest.mark.check("OPTION-011", components="hami", needs=Ability.FAKE_NODES, configurations="binpack", source=BY_TYPE)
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
