"""Which cases may have stand-in nodes."""

from gpu_conformance.checks import catalogue, declare
from gpu_conformance.deployment.demands import Demand
from gpu_conformance.model.features import Ability


def users(scheduler):
    """A user's own check MUST NOT be assumed to say all that it needs."""


def demand(case):
    id, component = case.split()
    checks = {check.id: check for check in [*catalogue(), declare(users, "USERS-001")]}
    return Demand.of(checks[id], component)


def test_core_and_all_that_needs_a_kubelet_get_real_nodes():
    needy = [check for check in catalogue() if check.profile == "core" or Ability.REAL_KUBELET in check.abilities]

    assert all(Demand.of(check, name).real_nodes for check in needy for name in check.components)
    assert demand("USERS-001 kai").real_nodes
    assert demand("RECOVER-003 kai").real_nodes
    assert demand("SHARE-001 hami").real_nodes
    assert demand("LIFE-001 gpu-operator").real_nodes
    assert not demand("GANG-001 kai").real_nodes
