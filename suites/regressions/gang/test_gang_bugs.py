"""Reproductions of upstream bugs in gangs."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually


@pytest.mark.check("GANG-008", level="SHOULD", components="kai", needs=(Feature.CHART, Ability.RESTART))
def test_group_deleted_with_its_pods(scheduler, component):
    """When gangs are deleted together with their groups, the scheduler SHOULD stop writing to those groups.

    Reproduces KAI-ENDLESS-PATCH.
    """
    component.afterwards(component.restart)
    bystander = scheduler.run(Work())

    for _ in range(4):
        gang = scheduler.run(Work(pods=3, gang=True))
        gang.lose_a_pod()
        consistently(bystander.is_running, windows=0.3)
        gang.delete(with_group=True)
        eventually(gang.is_gone)

    consistently(bystander.is_running, windows=3)
