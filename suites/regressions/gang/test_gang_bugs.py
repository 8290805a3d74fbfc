"""Reproductions of upstream bugs in gangs."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually


@pytest.mark.check(
    "GANG-008", level="SHOULD", components="kai", needs=(Feature.CHART, Ability.RESTART, Ability.FAKE_NODES)
)
def test_group_deleted_with_its_pods(scheduler, pool):
    """When gangs are deleted together with their groups, the scheduler SHOULD stop writing to those groups.

    Reproduces KAI-ENDLESS-PATCH.
    """
    pool.reshape(7, 7, 7)
    bystander = scheduler.run(Work())

    for _ in range(3):
        gangs = [scheduler.submit(Work(pods=2, gang=True)) for _ in range(10)]
        for gang in gangs:
            eventually(gang.is_running)
        for gang in gangs:
            gang.lose_a_pod(wait=False)
        for gang in reversed(gangs):
            gang.delete(wait=False, with_group=True)

    consistently(bystander.is_running, windows=3)
