"""Keeps a search away from what it has found: such an episode would end early, and show nothing new."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace

from gpu_conformance.explore.episode import Episode

_EVERYDAY = {"delete", "pods", "gpus", "share", "memory"}
"""Without these, little would be left."""


def avoiding(episode: Episode, causes: Iterable[frozenset[str]], triggers: Iterable[str], seed: int) -> Episode:
    """Leaves out one ingredient of each cause, and what matches the pattern of a known defect."""
    dice, triggers = random.Random(seed), list(triggers)
    for cause in sorted(causes, key=sorted):
        if (choices := sorted(cause - _EVERYDAY or cause - {"delete"})) and cause <= episode.ingredients:
            episode = episode.without(dice.choice(choices))

    def matches(text: object) -> bool:
        return any(re.search(pattern, str(text)) for pattern in triggers)

    for ingredient in sorted(episode.layout.ingredients):
        episode = episode.without(ingredient) if matches(ingredient) else episode
    return replace(episode, steps=tuple(step for step in episode.steps if not matches(step)))
