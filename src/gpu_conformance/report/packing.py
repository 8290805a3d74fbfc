"""Places the holds of one node side by side, so that a drawing shows how full the node is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf

from gpu_conformance.model.results import Hold

# Whole numbers, rounded down, so that ten tenths of a GPU never add up to more than one.
_PARTS = 1000


@dataclass(frozen=True)
class Slot:
    """A hold, or a piece of one, drawn on the GPUs from `low` to `high`."""

    hold: Hold
    low: float
    high: float


def pack(holds: Sequence[Hold]) -> list[Slot]:
    """Gives each hold the lowest free space, in pieces if necessary, so that gaps never make a node look overfull."""
    placed: list[tuple[int, int, Hold]] = []
    for hold in sorted(holds, key=lambda hold: hold.start):
        taken = sorted((low, high) for low, high, other in placed if _end(other) > hold.start)
        wanted, floor = _size(hold), 0
        for low, high in taken:
            if (piece := min(wanted, low - floor)) > 0:
                placed.append((floor, floor + piece, hold))
                wanted -= piece
            floor = high
        if wanted:
            placed.append((floor, floor + wanted, hold))
    return [Slot(hold, low / _PARTS, high / _PARTS) for low, high, hold in placed]


def overfull(slots: Sequence[Slot], gpus: int) -> list[tuple[float, float]]:
    """Returns the periods in which pods held more than the node has. The last may end at infinity."""
    steps = Counter[float]()
    for slot in slots:
        size = round((slot.high - slot.low) * _PARTS)
        steps[slot.hold.start] += size
        steps[_end(slot.hold)] -= size
    spans: list[tuple[float, float]] = []
    held = 0
    for start, end in pairwise(sorted(steps)):
        held += steps[start]
        if held > gpus * _PARTS:
            spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
    return spans


def _size(hold: Hold) -> int:
    return int(min(max(hold.gpus, 0), 1e9) * _PARTS + 1e-6)


def _end(hold: Hold) -> float:
    return inf if hold.end is None else max(hold.end, hold.start)
