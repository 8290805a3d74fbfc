from collections import Counter

import pytest

from gpu_conformance.model.work import Queue
from gpu_conformance.traffic.backlog import percentile, planned

QUEUES = [Queue(name, 8, 8) for name in "abcd"]


@pytest.mark.parametrize("gangs", [True, False])
@pytest.mark.parametrize("pods", [1, 10, 21, 10_000])
def test_plan_has_exactly_the_pods_asked_for(pods, gangs):
    plan = list(planned(pods, QUEUES, gangs=gangs))

    assert sum(work.pods for work in plan) == pods
    assert all(work.gang or work.pods == 1 for work in plan)
    assert any(work.gang for work in plan) == (gangs and pods > 8)


@pytest.mark.parametrize("gangs", [True, False])
def test_every_queue_asks_for_more_than_its_quarter_of_8000_gpus(gangs):
    asked = Counter()
    for work in planned(10_000, QUEUES, gangs=gangs):
        asked[work.queue.name] += work.pods * work.gpus

    assert asked == dict.fromkeys("abcd", 3125)


def test_percentiles_are_values_that_were_seen():
    assert [percentile(range(200, 0, -1), percent) for percent in (50, 99, 100)] == [100, 198, 200]
    assert percentile([7.5], 50) == percentile([7.5], 99) == 7.5
