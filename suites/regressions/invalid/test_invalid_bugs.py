"""Reproductions of upstream bugs in handling invalid input."""

import pytest

from gpu_conformance import Ability, Work, consistently


@pytest.mark.check(
    "INVALID-009",
    components="kueue",
    needs=Ability.OWN_CLUSTER,
    source="https://github.com/kubernetes-sigs/kueue/issues/13553",
)
def test_namespace_changes_beside_a_cycle(scheduler):
    """While queues form a cycle, a change to a namespace MUST NOT disturb running work or stop scheduling.

    Reproduces KUEUE-CYCLE-CRASH.
    """
    scheduler.default_queue()
    scheduler.cyclic_queue()
    untouched = scheduler.run(Work(name="before")).stays_as_it_is()

    scheduler.label_namespace()

    consistently(untouched, windows=3)
    scheduler.run(Work(name="after"))
