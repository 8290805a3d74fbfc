"""Generated sequences of operations. They run only with `-m explore`, or by `gpu-conformance explore`."""

import pytest

from gpu_conformance import Ability, Feature

pytestmark = pytest.mark.explore
ANYTHING = (Ability.OWN_CLUSTER, Ability.FAKE_NODES, Ability.RESTART)


@pytest.mark.check("EXPLORE-001", level="SHOULD", needs=ANYTHING)
def test_whole_cards(scheduler, episode):
    """A sequence of operations on work, queues and nodes SHOULD break no invariant."""
    episode()


@pytest.mark.check("EXPLORE-002", level="SHOULD", needs=(*ANYTHING, Feature.SHARING))
def test_shares(scheduler, episode):
    """A sequence of operations on work that shares cards SHOULD break no invariant."""
    episode()
