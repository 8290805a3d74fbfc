"""Which cases may have stand-in nodes."""

from gpu_conformance.checks import catalogue, declare
from gpu_conformance.deployment.demands import needs_real_nodes
from gpu_conformance.model.features import Ability


def users(scheduler):
    """A user's own check MUST NOT be assumed to say all that it needs."""


def gets_real_nodes(case):
    id, component = case.split()
    checks = {check.id: check for check in [*catalogue(), declare(users, "USERS-001")]}
    return needs_real_nodes(checks[id], component)


def test_core_and_all_that_needs_a_kubelet_get_real_nodes():
    needy = [check for check in catalogue() if check.profile == "core" or Ability.REAL_KUBELET in check.abilities]

    assert all(needs_real_nodes(check, name) for check in needy for name in check.components)
    assert gets_real_nodes("USERS-001 kai")
    assert gets_real_nodes("RECOVER-003 kai")
    assert gets_real_nodes("SHARE-001 hami")
    assert gets_real_nodes("LIFE-001 gpu-operator")
    assert not gets_real_nodes("GANG-001 kai")
