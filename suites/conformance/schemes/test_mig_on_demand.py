"""The MIG modes of HAMi and Volcano, in which a pod asks for memory and the scheduler chooses an instance."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

DYNAMIC_MIG = "https://project-hami.io/docs/userguide/nvidia-device/dynamic-mig-support"

ON_DEMAND = {"profile": "mig", "needs": (Feature.SHARING, Feature.MIG_ON_DEMAND, Ability.FAKE_NODES)}


@pytest.mark.check("MIG-006", supports="gpu_sharing", **ON_DEMAND, source=DYNAMIC_MIG)
def test_instances_fill_a_card(scheduler, pool):
    """A card MUST give as many instances as its geometry holds, and one more MUST wait although memory is free."""
    pool.reshape(1, splits_by_mig=True)
    first, _ = scheduler.run(Work(memory=15_000)), scheduler.run(Work(memory=15_000))
    scheduler.run(Work(memory=15_000))

    extra = scheduler.expect_refused(Work(memory=15_000))

    first.delete()
    eventually(extra.is_running)


@pytest.mark.check("MIG-007", level="SHOULD", **ON_DEMAND)
def test_two_instances_of_one_card(scheduler, pool):
    """A container SHOULD be able to get two instances of one card."""
    pool.reshape(1, splits_by_mig=True)

    scheduler.run(Work(gpus=2, memory=8000))
