"""Each scheduler's rule for fair shares, against the examples of its documentation."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.model.shares import QueueDemand, divide


def wanting_all(*weights):
    return [QueueDemand(0, weight, 8) for weight in weights]


@pytest.mark.parametrize(
    ("name", "claims", "due"),
    [
        ("kai", wanting_all(1, 2), [[3], [5]]),
        ("kai", wanting_all(1, 1, 1), [[2, 3]] * 3),
        ("kai", [QueueDemand(4, 1, 8), QueueDemand(0, 3, 8)], [[5], [3]]),
        ("kueue", wanting_all(1, 3), [[2], [6]]),
        ("kueue", [QueueDemand(0, 0, 8), QueueDemand(0, 1, 6)], [[2], [6]]),
        ("volcano", wanting_all(1, 2), [[2, 3], [5, 6]]),
        ("volcano", [QueueDemand(4, 1, 8), QueueDemand(0, 3, 8)], [[2], [6]]),
    ],
)
def test_what_each_queue_is_due_of_eight_gpus(name, claims, due):
    assert list(map(list, adapters()[name]().fair_shares(8, claims))) == due


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(st.builds(QueueDemand, st.integers(0, 3), st.integers(0, 5), st.integers(0, 20)), min_size=1, max_size=5)
)
def test_nothing_that_is_wanted_stays_idle_and_nobody_gets_more_than_they_want(claims):
    shares, due = divide(16, claims), adapters()["kai"]().fair_shares(16, claims)

    assert sum(shares) == pytest.approx(min(16, sum(claim.demand for claim in claims)), abs=1e-4)
    assert all(
        min(claim.quota, claim.demand) <= share <= claim.demand for claim, share in zip(claims, shares, strict=True)
    )
    assert sum(map(min, due)) <= round(sum(shares)) <= sum(map(max, due))
