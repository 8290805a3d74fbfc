from dataclasses import replace
from itertools import pairwise
from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.model.results import Hold, Mark, Timeline
from gpu_conformance.report import chart
from gpu_conformance.report.chart import overfull, pack

HOLDS = st.lists(st.tuples(st.sampled_from([0.25, 0.5, 1, 2]), st.integers(0, 8), st.integers(1, 5)), max_size=10)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(HOLDS)
def test_the_drawing_is_overfull_exactly_when_the_node_was(drawn):
    holds = [Hold(f"p{n}", "node", gpus, start, start + length) for n, (gpus, start, length) in enumerate(drawn)]
    slots = pack(holds)
    spans = overfull(slots, 4)
    for moment in range(14):
        held = sum(hold.gpus for hold in holds if hold.start <= moment < hold.end)
        rows = sorted((slot.low, slot.high) for slot in slots if slot.hold.start <= moment < slot.hold.end)
        assert sum(high - low for low, high in rows) == held
        assert all(above[1] <= below[0] for above, below in pairwise(rows))
        assert any(start <= moment < end for start, end in spans) == (held > 4)
    assert any(slot.high > 4 for slot in slots) == bool(spans)


@pytest.mark.parametrize("shares", [3, 6, 7, 10])
def test_equal_shares_fill_a_gpu_without_overfilling_it(shares):
    holds = [Hold(f"p{number}", "node", 1 / shares, 0) for number in range(shares + 1)]
    assert overfull(pack(holds[1:]), 1) == []
    assert overfull(pack(holds), 1) == [(0, inf)]


def test_bars_and_pins_stand_at_their_times(timeline):
    drawn = chart.draw(timeline)
    bars = {bar.hold.pod: bar for band in drawn.bands for bar in band.bars}
    middle = (chart.LEFT + chart.RIGHT) / 2
    assert bars["blocker"].terminating_x == drawn.pins[1].x == middle
    assert bars["gang-0"].x + bars["gang-0"].width == chart.RIGHT
    assert bars["gang-0"].height == bars["gang-1"].height == 2 * bars["blocker"].height
    assert bars["gang-0"].colour == bars["gang-1"].colour != bars["blocker"].colour
    assert drawn.left_out == []


def test_a_crowded_timeline_keeps_the_violation_and_says_what_it_left_out():
    holds = tuple(Hold(f"p{number}", "node-99", 1, number, number + 1) for number in range(500))
    marks = (*(Mark(0, "step", "submit") for _ in range(49)), Mark(499, "violation", "leak"))
    drawn = chart.draw(Timeline(500, {f"node-{number:02}": 8 for number in range(100)}, holds, marks))
    assert drawn.left_out == ["76 nodes", "100 pods", "10 events"]
    assert drawn.bands[-1].bars[-1].hold.pod == "p499"
    assert drawn.pins[-1].mark.kind == "violation"
    assert all(right.badge_x - left.badge_x >= 18 for left, right in pairwise(drawn.pins))


@pytest.mark.parametrize(
    "odd",
    [
        {"seconds": 0, "holds": (), "marks": ()},
        {"seconds": 1.7e308},
        {"nodes": {}},
        {"nodes": {"gpu-0": 10**400, "gpu-1": -1}},
        {"holds": (Hold("p", "gpu-0", 1e308, -5, -9, 99), Hold("q", "gpu-0", 0, 1))},
    ],
)
def test_odd_numbers_stay_inside_the_drawing(timeline, odd):
    drawn = chart.draw(replace(timeline, **odd))
    assert 0 < drawn.bottom < 1000
    assert all(chart.LEFT <= bar.x <= chart.RIGHT for band in drawn.bands for bar in band.bars)
    assert 2 <= len(drawn.ticks) <= 12
