"""Reproductions of upstream bugs in GPU sharing."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

ONE_CARD = (Feature.SHARING, Ability.FAKE_NODES)


@pytest.mark.check("SHARE-007", needs=Feature.SHARING)
def test_any_valid_pod_name(scheduler):
    """A pod MUST be able to share a card under any valid name, such as one with a dot.

    Reproduces KAI-DOTTED-NAME.
    """
    eventually(scheduler.submit(Work(share=0.5, name="my.pod")).is_running)


@pytest.mark.check("SHARE-012", components="hami", needs=(*ONE_CARD, Feature.CARD_METRICS, Ability.OWN_CLUSTER))
def test_metrics_follow_a_rolling_update(scheduler, pool):
    """Through a Deployment's update, the metrics MUST equal the pods' annotations, with no card over-committed.

    Reproduces HAMI-FILTERED-AGAIN. The update stalls, and more than one layout is valid then, so none is asserted.
    """
    *small, large = pool.use(3)
    for node in small:
        pool.alter(node, cards=1, memory=4096)
    pool.alter(large, cards=2, memory=16384)
    a = scheduler.run(Work(kind="deployment", gpus=2, memory=16384))
    b = scheduler.run(Work(kind="deployment", gpus=1, memory=4096))
    eventually(scheduler.reports_true_usage)

    a.delete()
    scheduler.update(b, Work(kind="deployment", pods=3, gpus=2, memory=8192))

    eventually(b.has_a_pod_running(gpus=2) & b.is_refused)
    eventually(scheduler.reports_true_usage)
