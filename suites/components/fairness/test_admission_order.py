"""Kueue's fair sharing between the LocalQueues of one ClusterQueue."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

KUEUE_API = "https://pkg.go.dev/sigs.k8s.io/kueue/apis/kueue/v1beta2#FairSharing"

WEIGHTS = (Feature.QUEUE_WEIGHTS, Ability.OWN_CLUSTER, Ability.FAKE_NODES)
NESTED = (*WEIGHTS, Feature.NESTED_WEIGHTS)


@pytest.mark.check(
    "FAIR-007", components="kueue", needs=NESTED, configurations="admission-fair-sharing", source=KUEUE_API
)
def test_weight_zero_is_admitted_last(scheduler):
    """Among teams that share a queue, one of weight 0 MUST be admitted last, even if it has waited longest."""
    common = scheduler.queue(quota=1)
    last, usual = (scheduler.queue(quota=1, parent=common, weight=weight) for weight in (0, 1))
    holder = scheduler.run(Work(queue=usual))
    early, late = scheduler.submit(Work(queue=last)), scheduler.submit(Work(queue=usual))
    eventually(early.is_refused | late.is_refused)
    consistently(early.is_unassigned & late.is_unassigned, windows=2)

    holder.delete()

    eventually(early.is_running | late.is_running)
    assert late.running, "the team of weight 0 went first"
