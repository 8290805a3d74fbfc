"""Keeps a search away from what it has found: such an episode would end early, and show nothing new."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gpu_conformance.explore.episode import Episode, facts_of
from gpu_conformance.model.defects import Pattern, matches

_EVERYDAY = {"delete", "pods", "gpus", "share", "memory"}
"""Without these, little would be left."""


def avoiding(episode: Episode, causes: Iterable[frozenset[str]], triggers: Sequence[Pattern], seed: int) -> Episode:
    """Leaves out one ingredient of each cause, and the steps and queue traits that trigger a known defect."""
    dice = random.Random(seed)
    for cause in sorted(causes, key=sorted):
        if (choices := sorted(cause - _EVERYDAY or cause - {"delete"})) and cause <= episode.ingredients:
            episode = episode.without(dice.choice(choices))
    layout = episode.layout
    for pattern in triggers:
        if any(matches(pattern, facts_of(queue, layout)) for queue in layout.queues):
            for trait in pattern:
                episode = episode.without("queue parent" if trait == "is_parent" else f"queue {trait}")
    steps = [
        step for step in episode.steps if not any(matches(pattern, facts_of(step, layout)) for pattern in triggers)
    ]
    return replace(episode, steps=tuple(steps))
