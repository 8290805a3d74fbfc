"""A thousand nodes. These checks run only with `-m scale`, at the size that the settings give."""

import pytest

from gpu_conformance import Ability, eventually
from gpu_conformance.workloads.backlog import Backlog
from gpu_conformance.workloads.fleet import stand_in_nodes


@pytest.mark.scale
@pytest.mark.check("SCALE-001", level="SHOULD", needs=Ability.STAND_IN_NODES)
def test_backlog_on_a_large_pool(component, scheduler, settings):
    """On a large pool, every pod of a backlog SHOULD get to run as GPUs are freed, with no invariant broken."""
    with stand_in_nodes(scheduler, settings.scale.nodes) as fleet:
        backlog = Backlog(scheduler, fleet)
        with backlog.submitted(settings.scale.pods):
            backlog.settle()
            component.measurements = backlog.figures()
            eventually(backlog.is_booked_truly, component.slow_seconds)

            backlog.drain()
