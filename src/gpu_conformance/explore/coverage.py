"""Which pairs of an operation and a kind of work, or a state, have met."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

Pair = tuple[str, str]


@dataclass
class Coverage:
    met: Counter[Pair] = field(default_factory=Counter)
    offered: set[Pair] = field(default_factory=set)
    """Those of every step that the generator has considered."""

    def novelty(self, pairs: Iterable[Pair]) -> float:
        """Of the rarest, from 1 for one that has never been met towards 0."""
        self.offered.update(pairs := list(pairs))
        return max((1 / (1 + self.met[each]) for each in pairs), default=0)
