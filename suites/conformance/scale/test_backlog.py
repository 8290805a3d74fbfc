"""A thousand nodes. These checks run only with `-m scale`, at the size that the settings give."""

import pytest

from gpu_conformance import Ability, eventually


@pytest.mark.scale
@pytest.mark.check("SCALE-001", level="SHOULD", needs=Ability.STAND_IN_NODES)
def test_backlog_on_a_large_pool(component, scheduler, backlog, settings):
    """On a large pool, every pod of a backlog SHOULD get to run as GPUs are freed, with no invariant broken."""
    with backlog(settings.scale.nodes, settings.scale.pods) as work:
        work.settle()
        component.measurements = work.figures()
        eventually(work.reports_true_usage, component.slow_seconds)

        work.drain()
