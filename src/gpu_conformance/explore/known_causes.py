"""Decides whether a known defect caused a failed episode, and steers new episodes away from known causes.

A long episode has the step of some known defect by chance. So a match counts only if the episode passes without it.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.explore.episode import Episode, facts_of
from gpu_conformance.explore.investigation import Reproduction
from gpu_conformance.model.defects import Defect, Pattern, matches

_BASIC_INGREDIENTS = {"delete", "pods", "gpus", "share", "memory"}  # little of an episode is left without these


def known_cause(
    seen: Reproduction, defects: Sequence[Defect], play: Callable[[Episode], Reproduction | None]
) -> Defect | Reproduction:
    """Returns the defect that explains the failure, or else the failure that remains without the defects' steps.

    `play` runs an episode on clean state, and returns None if it passes.
    """
    finding = seen.finding
    for defect in defects:
        for sign in [sign for sign in defect.signs if finding.is_like(sign)]:
            if not sign.steps:  # the violation alone identifies it
                return defect
            if (rest := avoiding(finding.episode, (), sign.steps, finding.seed)) == finding.episode:
                continue
            try:
                again = play(rest)
            except (CannotRun, BadInput):
                continue
            return known_cause(again, defects, play) if again else defect
    return seen


def avoiding(episode: Episode, causes: Iterable[frozenset[str]], triggers: Sequence[Pattern], seed: int) -> Episode:
    """Leaves out one ingredient of each cause, and the steps and queue traits that trigger a known defect."""
    dice = random.Random(seed)
    for cause in sorted(causes, key=sorted):
        if (choices := sorted(cause - _BASIC_INGREDIENTS or cause - {"delete"})) and cause <= episode.ingredients:
            episode = episode.without(dice.choice(choices))
    layout = episode.layout
    for pattern in triggers:
        if any(matches(pattern, facts_of(queue, layout)) for queue in layout.queues):
            for trait in pattern:
                episode = episode.without("queue parent" if trait == "is_parent" else f"queue {trait}")
    kept = (step for step in episode.steps if not any(matches(pattern, facts_of(step, layout)) for pattern in triggers))
    return replace(episode, steps=tuple(kept))
