"""Upgrades and uninstalls. Each check leaves the component installed and working."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

OWN_CHART = (Feature.CHART, Ability.OWN_CLUSTER)


@pytest.mark.check("LIFE-001", level="MUST", needs=OWN_CHART)
def test_upgrade_of_one_value(component, scheduler):
    """After an upgrade that changes one value, running work MUST be undisturbed and new work MUST run."""
    untouched = scheduler.run(Work()).stays_as_it_is()

    component.upgrade(component.component.harmless_change)

    eventually(scheduler.submit(Work(name="later")).is_running, component.slow_seconds)
    consistently(untouched)


@pytest.mark.check("LIFE-002", level="MUST", needs=OWN_CHART, components=("kueue", "kai", "volcano", "hami"))
def test_uninstall_and_reinstall(component):
    """An uninstall MUST remove the component's own programs and nothing else, and a new install MUST then work."""
    others = component.other_components_stay()

    with component.uninstalled():
        eventually(component.is_gone)
        consistently(others)

    eventually(component.is_settled, component.slow_seconds)
    component.scheduler().run(Work())
