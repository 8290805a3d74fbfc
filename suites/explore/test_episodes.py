"""Generated steps. They run only with `-m explore`, or by `gpu-conformance explore`."""

import pytest

from gpu_conformance import Ability, Feature

pytestmark = pytest.mark.explore
ANYTHING = (Ability.OWN_CLUSTER, Ability.FAKE_NODES, Ability.RESTART)


@pytest.mark.check("EXPLORE-001", level="SHOULD", needs=ANYTHING)
def test_whole_cards(scheduler, episode):
    """Any sequence of operations on work, queues and nodes SHOULD keep the rules."""
    episode()


@pytest.mark.check("EXPLORE-002", level="SHOULD", needs=(*ANYTHING, Feature.SHARING))
def test_shares(scheduler, episode):
    """Any sequence of operations on work that shares cards SHOULD keep the rules."""
    episode()
