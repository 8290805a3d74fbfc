"""The shrinker keeps what a fault needs, and nothing else."""

import random
from dataclasses import replace

import pytest

from gpu_conformance import Work
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.explore.episode import OnNode, SubmitStep
from gpu_conformance.explore.generator import Coverage, generate
from gpu_conformance.explore.shrinker import shrink
from gpu_conformance.explore.vocabulary import Vocabulary

VICTIM = SubmitStep("w99", Work(kind="job", pods=2, sidecar_gpus=1, stays_terminating=True), "q0")
CORDON = OnNode("cordon", 0)


def has_the_fault(episode):
    """A sidecar, and a cordon after it."""
    sidecars = [at for at, step in enumerate(episode.steps) if isinstance(step, SubmitStep) and step.work.sidecar_gpus]
    return episode if sidecars and CORDON in episode.steps[sidecars[0] :] else None


@pytest.mark.parametrize("seed", range(20))
def test_a_fault_of_two_steps_is_found_among_forty(seed):
    episode = generate(seed, 30, Vocabulary(adapters()["kai"].features), Coverage())
    steps = list(episode.steps)
    for at, step in zip(sorted(random.Random(seed).sample(range(30), 2)), (VICTIM, CORDON), strict=True):
        steps.insert(at, step)

    *_, smallest = shrink(replace(episode, steps=tuple(steps)), has_the_fault, frozenset({"w99"}))

    assert [getattr(step, "work", step) for step in smallest.steps] == [Work(sidecar_gpus=1), CORDON]
    assert len(smallest.layout.cards) == 1
