"""Upgrading and reinstalling gpu-operator's chart."""

import pytest

from gpu_conformance import Ability, Feature, eventually

OPERATOR_UPGRADE = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/upgrade.html#using-helm"

OWN_CHART = (Feature.CHART, Ability.OWN_CLUSTER)


@pytest.mark.check("LIFE-003", components="gpu-operator", needs=OWN_CHART, source=OPERATOR_UPGRADE)
def test_operator_upgrade_and_reinstall(component, pool):
    """Upgrading and reinstalling gpu-operator MUST change nothing else, and the nodes MUST offer their GPUs again."""
    component.upgrade()

    with component.uninstalled():
        eventually(component.is_gone)

    eventually(pool.is_advertised)
