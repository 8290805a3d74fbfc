"""Splits a plan into shards. Every machine computes the same split, so the shards need not talk to each other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

SET_UP = 300
"""The cost of each installation or change of configuration that a shard needs. Costs are in tenths of a second."""
_LIMITS = [*range(100, 130, 2), 135, 150, 175, 200, 300, 100_000]
"""The limits on a shard's cost that are tried, in percent of an even share. With the last, no group is split."""


@dataclass(frozen=True, order=True)
class Piece:
    """Cases that must run in the same shard."""

    group: str
    """The pieces of a group stay together, unless that makes the run slower."""
    set_ups: tuple[str, ...]
    cases: tuple[str, ...]
    cost: int


@dataclass
class _Bin:
    cost: int = 0
    set_ups: set[str] = field(default_factory=set)
    cases: list[str] = field(default_factory=list)

    def cost_with(self, cost: int, set_ups: Iterable[str]) -> int:
        return self.cost + cost + SET_UP * len({*set_ups} - self.set_ups)

    def add(self, piece: Piece) -> None:
        self.cost = self.cost_with(piece.cost, piece.set_ups)
        self.set_ups.update(piece.set_ups)
        self.cases += piece.cases


def split(pieces: Iterable[Piece], count: int) -> list[list[str]]:
    """Returns the cases of each shard. The first shard is empty only if there are no cases."""
    by_group = defaultdict(list)
    for piece in sorted(pieces):
        by_group[piece.group].append(piece)
    groups = sorted(by_group.values(), key=_rank)
    (whole,) = _packed(groups, 1, 0)
    candidates = (_packed(groups, count, whole.cost * percent // (100 * count)) for percent in _LIMITS)
    # The slowest shard counts most. The total keeps a component from being installed twice for a tiny gain.
    best = min(candidates, key=lambda bins: count * max(part.cost for part in bins) + sum(part.cost for part in bins))
    return [part.cases for part in best]


def _rank(group: Sequence[Piece]) -> tuple[bool, int]:
    """Groups that need several components go first, so that those components' own cases can join them."""
    return any(len(piece.set_ups) < 2 for piece in group), -sum(piece.cost for piece in group)


def _packed(groups: Sequence[Sequence[Piece]], count: int, limit: int) -> list[_Bin]:
    """Puts each group in one shard. What exceeds the limit there moves on to another."""
    bins = [_Bin() for _ in range(count)]

    def best_for(pieces: Sequence[Piece]) -> _Bin:
        """Of the shards with room, the one that must set up least. If none has room, the one that ends soonest."""
        cost, set_ups = sum(piece.cost for piece in pieces), {name for piece in pieces for name in piece.set_ups}
        with_room = [part for part in bins if part.cost_with(cost, set_ups) <= limit]
        soonest = min(bins, key=lambda part: part.cost_with(cost, set_ups))
        return min(with_room, key=lambda part: (len(set_ups - part.set_ups), part.cost), default=soonest)

    for group in groups:
        current = best_for(group)
        for index, piece in enumerate(group):
            if current.cost_with(piece.cost, piece.set_ups) > limit:
                current = best_for(group[index:])
            current.add(piece)
    return bins
