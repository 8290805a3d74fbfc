"""Upgrades and uninstalls. Each check leaves the component installed and working.

The rule `ownership` compares all objects that the component does not own, before and after every use of Helm.
"""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

CONTROLLERS = "https://kubernetes.io/docs/concepts/architecture/controller/#design"
HAMI_UNINSTALL = "https://project-hami.io/docs/installation/uninstall"

OWN_CHART = (Feature.CHART, Ability.OWN_CLUSTER)


@pytest.mark.check("LIFE-001", needs=OWN_CHART, source=CONTROLLERS)
def test_upgrade_of_one_value(component, scheduler):
    """After an upgrade that changes one value, running work MUST be undisturbed and new work MUST run."""
    untouched = scheduler.run(Work()).stays_as_it_is()

    component.upgrade()

    eventually(scheduler.submit(Work(name="later")).is_running, component.slow_seconds)
    consistently(untouched)


@pytest.mark.check("LIFE-002", needs=(*OWN_CHART, Feature.SCHEDULING), source=HAMI_UNINSTALL)
def test_uninstall_and_reinstall(component):
    """An uninstall MUST remove the component's own workloads and nothing else, and a new install MUST then work."""
    with component.uninstalled():
        eventually(component.is_gone)

    eventually(component.is_settled, component.slow_seconds)
    component.scheduler().run(Work())
