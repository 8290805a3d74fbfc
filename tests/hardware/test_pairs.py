"""Whichever nodes are slow, those and no others are blamed."""

import itertools

import pytest

from gpu_conformance.errors import CannotRun
from gpu_conformance.model.results import NodeResult
from gpu_conformance.traffic.nodes.probes import single_out


def results(nodes, slow, least=None, busy=""):
    def run(pairs):
        assert all(len(set(pair)) == 2 for pair in pairs)
        figures = {pair: 90.0 if set(pair) & set(slow) else 400.0 for pair in pairs}
        return figures | {pair: NodeResult(busy, "skipped", coverage="busy") for pair in pairs if busy in pair}

    return single_out(nodes, run, least)


@pytest.mark.parametrize("nodes", ["abcdef", "abcdefg"])
def test_up_to_two_slow_nodes_are_singled_out(nodes):
    for slow in [slow for count in range(3) for slow in itertools.combinations(nodes, count)]:
        assert {name for name, result in results(nodes, slow).items() if result.shortfall()} == set(slow)


def test_a_lone_pair_needs_a_setting_and_cannot_tell_which():
    with pytest.raises(CannotRun):
        results("ab", "a")["a"].shortfall()
    assert all("which of the two" in result.shortfall()[0] for result in results("ab", "a", least=300).values())


def test_the_partner_of_a_busy_node_gets_another():
    found = results("abcd", "", least=300, busy="a")

    assert (found["a"].coverage, found["b"].shortfall()) == ("busy", [])
