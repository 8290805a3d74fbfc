"""Whether a known defect is the cause of a failed episode.

A long episode has the step of some known defect by chance. So a match counts only if the episode passes without it.
"""

from collections.abc import Callable, Sequence

from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.explore.episode import Episode
from gpu_conformance.explore.investigation import Reproduction
from gpu_conformance.explore.steering import avoiding
from gpu_conformance.model.defects import Defect


def known_cause(
    seen: Reproduction, defects: Sequence[Defect], play: Callable[[Episode], Reproduction | None]
) -> Defect | Reproduction:
    """The defect that explains the failure, or else the failure that is left without any known defect's steps.

    `play` runs an episode on clean state, and gives None if it passes.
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
