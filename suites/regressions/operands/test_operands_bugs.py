"""Reproductions of upstream bugs in gpu-operator's status."""

import pytest

from gpu_conformance import Ability, consistently, eventually


@pytest.mark.check("OPERAND-007", components="gpu-operator", needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES))
def test_state_agrees_with_conditions(operator):
    """The ClusterPolicy MUST NOT be ready while it reports an error, as when a GPU node lacks its OS labels.

    Reproduces OPERATOR-READY-WITH-ERROR.
    """
    operator.come_to_rest()
    operator.drop_os_labels()

    eventually(~operator.says_ready | operator.has_error)

    eventually(~operator.says_ready | ~operator.has_error)
    consistently(~operator.says_ready | ~operator.has_error, windows=operator.REST_WINDOWS)
