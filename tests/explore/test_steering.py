"""A search leaves out what it has found, and keeps the rest."""

import pytest

from gpu_conformance import Work
from gpu_conformance.explore.episode import Episode, Layout, OnComponent, QueuePlan, SubmitStep
from gpu_conformance.explore.known_causes import avoiding

LAYOUT = Layout((2,), (QueuePlan("p", 2, 2), QueuePlan("q0", 2, 2, parent="p", weight=3)))
PLAIN, SIDECAR, RESTART = SubmitStep("w1"), SubmitStep("w2", Work(pods=2, sidecar_gpus=1)), OnComponent("restart")
EPISODE = Episode(LAYOUT, (PLAIN, SIDECAR, RESTART))


@pytest.mark.parametrize(
    ("cause", "left"),
    [
        ({"sidecar_gpus", "pods"}, (PLAIN, RESTART)),
        ({"restart"}, (PLAIN, SIDECAR)),
        ({"restart", "cordon"}, EPISODE.steps),
        (set(), EPISODE.steps),
    ],
)
def test_a_cause_is_avoided_only_where_it_is_complete(cause, left):
    assert avoiding(EPISODE, [frozenset(cause)], [], seed=1) == Episode(LAYOUT, left)


def test_a_cause_in_the_layout_is_avoided():
    flat = Layout((2,), (QueuePlan("q0", 2, 2, weight=3),))

    assert avoiding(EPISODE, [frozenset({"queue parent"})], [], seed=1) == Episode(flat, EPISODE.steps)


def test_the_pattern_of_a_known_defect_is_avoided_in_steps_and_layout():
    left = avoiding(EPISODE, [], [{"sidecar_gpus": 1}, {"weight": "."}], seed=1)

    assert left.ingredients == {"queue parent", "restart"}
