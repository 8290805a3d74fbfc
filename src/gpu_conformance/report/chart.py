"""The geometry of a timeline: time runs to the right, and each node is a band as tall as its GPUs."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from gpu_conformance.model.results import Hold, Mark, Timeline
from gpu_conformance.report.overview import plural

LEFT, RIGHT, TOP = 150, 1010, 34
MAX_NODES, MAX_HOLDS, MAX_MARKS = 24, 400, 40
_GAP, _GPU_HEIGHT, _BAND_HEIGHT, _BADGE = 14, 22, 240, 20
_LETTER_WIDTH, _LETTER_HEIGHT, _COLOURS = 6.7, 11, 6
# Whole numbers, rounded down, so that ten tenths of a GPU never add up to more than one.
_PARTS = 1000


@dataclass(frozen=True)
class Slot:
    """A hold, or a piece of one, drawn on the GPUs from `low` to `high`."""

    hold: Hold
    low: float
    high: float


@dataclass(frozen=True)
class Bar:
    hold: Hold
    x: float
    y: float
    width: float
    height: float
    terminating_x: float | None
    label: str
    colour: int


@dataclass(frozen=True)
class Band:
    node: str
    label: str
    gpus: int
    y: float
    capacity_height: float
    height: float
    rules: list[float]
    bars: list[Bar]
    overfull: list[tuple[float, float]]


@dataclass(frozen=True)
class Pin:
    mark: Mark
    x: float
    badge_x: float


@dataclass(frozen=True)
class Chart:
    bands: list[Band]
    pins: list[Pin]
    ticks: list[tuple[float, float]]
    """The x position and the time of each tick."""
    bottom: float
    left_out: list[str]
    left: int = LEFT
    right: int = RIGHT
    top: int = TOP


@dataclass(frozen=True)
class _Scale:
    seconds: float
    gpu_height: float
    colours: dict[str, int]


def draw(timeline: Timeline) -> Chart:
    moments = [mark.at for mark in timeline.marks] + [max(hold.start, hold.end or 0) for hold in timeline.holds]
    seconds = max(0.1, timeline.seconds, *moments)
    holds = _holds_to_draw(timeline)
    by_node = defaultdict(list)
    for hold in holds:
        by_node[hold.node].append(hold)
    nodes = sorted({*timeline.nodes, *by_node})
    shown = sorted(sorted(nodes, key=lambda node: node not in by_node)[:MAX_NODES])
    workloads = dict.fromkeys(_workload(hold) for hold in holds)
    colours = {workload: number % _COLOURS for number, workload in enumerate(workloads)}
    sizes = {node: min(max(timeline.nodes.get(node, 0), 0), 10**9) for node in shown}
    slots = {node: pack(by_node[node]) for node in shown}
    # All nodes have one height per GPU. It is larger if a fraction of a GPU needs room for its label.
    every = [slot for own in slots.values() for slot in own]
    smallest = min((slot.high - slot.low for slot in every), default=1)
    tallest = max([1, *sizes.values(), *(slot.high for slot in every)])
    scale = _Scale(seconds, min(_GPU_HEIGHT / min(smallest * 1.5, 1), _BAND_HEIGHT / tallest), colours)
    bands: list[Band] = []
    y: float = TOP
    for node in shown:
        bands.append(_band(node, sizes[node], slots[node], y, scale))
        y += bands[-1].height + _GAP
    pins = _pins(timeline.marks, seconds)
    missing = {
        "node": len(nodes) - len(shown),
        "pod": len(timeline.holds) - sum(len(by_node[node]) for node in shown),
        "event": len(timeline.marks) - len(pins),
    }
    return Chart(bands, pins, _ticks(seconds), y, [plural(number, noun) for noun, number in missing.items() if number])


def _holds_to_draw(timeline: Timeline) -> list[Hold]:
    """If there are too many holds, keeps those nearest in time to the violation."""
    moment = next((mark.at for mark in timeline.marks if mark.kind == "violation"), timeline.seconds)

    def distance(hold: Hold) -> float:
        return max(0, hold.start - moment, 0 if hold.end is None else moment - hold.end)

    return sorted(sorted(timeline.holds, key=distance)[:MAX_HOLDS], key=lambda hold: hold.start)


def _x(at: float, seconds: float) -> float:
    return LEFT + (RIGHT - LEFT) * min(max(at / seconds, 0), 1)


def _band(node: str, gpus: int, slots: list[Slot], y: float, scale: _Scale) -> Band:
    unit = scale.gpu_height
    host = node if len(node) <= 20 else node.partition(".")[0]
    label = host if len(host) <= 20 else f"\u2026{host[-19:]}"
    height = max(28, gpus * unit, *(slot.high * unit for slot in slots))
    rules = [y + unit * number for number in range(1, gpus)] if unit >= 5 else []
    spans = [(_x(start, scale.seconds), _x(end, scale.seconds)) for start, end in overfull(slots, gpus)]
    return Band(node, label, gpus, y, gpus * unit, height, rules, [_bar(slot, y, scale) for slot in slots], spans)


def _bar(slot: Slot, y: float, scale: _Scale) -> Bar:
    hold, seconds, unit = slot.hold, scale.seconds, scale.gpu_height
    x = _x(hold.start, seconds)
    width = max(_x(seconds if hold.end is None else hold.end, seconds) - x, 2)
    height = (slot.high - slot.low) * unit
    terminating_x = None if hold.terminating is None else min(max(_x(hold.terminating, seconds), x), x + width)
    letters = int((width - 10) / _LETTER_WIDTH) if height >= _LETTER_HEIGHT else 0
    # The pods of one workload differ at the end of their names, so that part is kept.
    label = hold.pod if len(hold.pod) <= letters else f"\u2026{hold.pod[1 - letters :]}" if letters > 3 else ""
    return Bar(hold, x, y + slot.low * unit, width, height, terminating_x, label, scale.colours[_workload(hold)])


def _workload(hold: Hold) -> str:
    """Returns the pod's name without its index or random suffix, so that a gang has one colour."""
    return re.sub(r"(-\d+)?(-[bcdfghjklmnpqrstvwxz2456789]{5})?$", "", hold.pod, count=1)


def _pins(marks: tuple[Mark, ...], seconds: float) -> list[Pin]:
    kept = sorted(marks, key=lambda mark: ("violation", "fault", "step").index(mark.kind))[:MAX_MARKS]
    pins: list[Pin] = []
    for number, mark in enumerate(sorted(kept, key=lambda mark: mark.at)):
        x = _x(mark.at, seconds)
        earliest = pins[-1].badge_x + _BADGE if pins else LEFT
        latest = RIGHT - _BADGE * (len(kept) - 1 - number)
        pins.append(Pin(mark, x, min(max(x, earliest), latest)))
    return pins


def _ticks(seconds: float) -> list[tuple[float, float]]:
    power = 10.0 ** math.floor(math.log10(seconds / 10))
    step = next(power * factor for factor in (1, 2, 5, 10) if seconds / (power * factor) < 11)
    return [(_x(number * step, seconds), number * step) for number in range(int(seconds / step + 1e-9) + 1)]


def pack(holds: Sequence[Hold]) -> list[Slot]:
    """Stacks one node's holds in the lowest free space, in pieces if necessary, so that gaps never look overfull."""
    placed: list[tuple[int, int, Hold]] = []
    for hold in sorted(holds, key=lambda hold: hold.start):
        taken = sorted((low, high) for low, high, other in placed if _end(other) > hold.start)
        wanted, floor = int(min(max(hold.gpus, 0), 1e9) * _PARTS + 1e-6), 0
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


def _end(hold: Hold) -> float:
    return math.inf if hold.end is None else max(hold.end, hold.start)
