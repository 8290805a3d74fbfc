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


@pytest.mark.check("EXPLORE-003", level="SHOULD", needs=ANYTHING)
def test_what_users_write(scheduler, episode):
    """An object with an unusual field SHOULD be refused clearly, or else harm no other work and crash nothing."""
    episode(varying="fields")


@pytest.mark.check("EXPLORE-004", level="SHOULD", needs=(*ANYTHING, Feature.SHARING))
def test_what_users_write_beside_shares(scheduler, episode):
    """Where cards are shared, an object with an unusual field SHOULD be refused clearly, or else do no harm."""
    episode(varying="fields")


@pytest.mark.check("EXPLORE-005", level="SHOULD", needs=(*ANYTHING, Feature.CHART))
def test_chart_values(component, episode):
    """A chart SHOULD refuse a changed value clearly, or else converge with it."""
    episode(varying="values")
