"""A known defect excuses an episode only if the episode passes without that defect's step."""

import pytest

from gpu_conformance.adapter.registry import adapters, explored_defects, known_defects
from gpu_conformance.explore.episode import Episode, Layout, OnComponent, OnNode, SubmitStep
from gpu_conformance.explore.finding import Finding
from gpu_conformance.explore.generator import Coverage, generate
from gpu_conformance.explore.investigation import Reproduction
from gpu_conformance.explore.known_causes import known_cause
from gpu_conformance.explore.vocabulary import Vocabulary
from gpu_conformance.model.defects import Defect, Sign
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violation

RESTART, CORDON = OnComponent("restart"), OnNode("cordon", 0)
DEFECT = Defect("KAI-1", "kai", ("v1",), (), "a cause", (Sign("starved", steps=({"action": "restart"},)),), "")
EPISODE = Episode(Layout((1,)), (SubmitStep("w1"), RESTART, CORDON))


def failure(episode, rule="starved"):
    return Reproduction(Finding("EXPLORE-001", "kai", "v1", Violation(rule, (), "invented"), episode, 1), [], "")


def failing_with(step):
    return lambda episode: failure(episode) if step in episode.steps else None


def test_the_defect_is_the_cause_if_the_episode_passes_without_its_step():
    assert known_cause(failure(EPISODE), [DEFECT], failing_with(RESTART)) is DEFECT


def test_another_cause_is_left_to_be_investigated():
    assert known_cause(failure(EPISODE), [DEFECT], failing_with(CORDON)).finding.episode.steps == (
        SubmitStep("w1"),
        CORDON,
    )


@pytest.mark.parametrize("component", sorted({defect.component for defect in known_defects() if defect.explored}))
def test_no_listed_defect_excuses_a_fault_that_every_episode_has(component):
    adapter = adapters()[component]
    listed = explored_defects(component, adapter.versions[0])
    words = Vocabulary(list(adapter.features), False, (), (), list(Ability), False)

    for rule in {sign.rule for defect in listed for sign in defect.signs}:
        for episode in (generate(seed, 30, words, Coverage()) for seed in range(10)):
            cause = known_cause(failure(episode, rule), listed, lambda rest, rule=rule: failure(rest, rule))
            assert isinstance(cause, Reproduction), f"{cause.id} excuses any {rule}"
