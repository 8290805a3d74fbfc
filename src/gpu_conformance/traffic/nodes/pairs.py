"""Pairs like nodes for an all-reduce, so that a slow one is singled out."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gpu_conformance.model.results import NodeResult
from gpu_conformance.rules.hardware import Broken, Unreadable, nccl
from gpu_conformance.rules.hardware.nccl import Bandwidth
from gpu_conformance.rules.nodes import with_error
from gpu_conformance.traffic.nodes.waves import Group, Outcome

READ_THE_LOGS = "Look for Xid lines in the node's `dmesg`, and check Fabric Manager and EFA."
_DOUBT = "; no good pair was there to tell which of the two is the cause"
_Figure = float | Exception | NodeResult


def single_out(
    nodes: Sequence[str],
    run: Callable[[list[Group]], Mapping[Group, Outcome]],
    least: float | None,
    best_earlier: float = 0,
) -> dict[str, Bandwidth | NodeResult]:
    """First each node with the next. Then each that was in no good pair, with one that was."""
    if len(nodes) < 2:
        return {name: NodeResult(name, "skipped", "no like node in its zone is free for a pair") for name in nodes}
    first = _figures(run(list(itertools.zip_longest(nodes[::2], nodes[1::2], fillvalue=nodes[0]))))
    numbers = [each for each in first.values() if isinstance(each, float)]
    best = max([*numbers, best_earlier]) if len(numbers) > 1 or best_earlier else None
    bar = max(least or 0, nccl.OF_THE_BEST * (best or 0))
    good = {pair: each for pair, each in first.items() if isinstance(each, float) and each >= bar}
    partners = list(dict.fromkeys(itertools.chain(*good)))
    second = _figures(run(list(zip(sorted({*nodes} - {*partners}), itertools.cycle(partners)))))

    def result(name: str, pair: Group, figure: _Figure) -> Bandwidth | NodeResult:
        partner, doubt = pair[pair[0] == name], "" if partners else _DOUBT
        if isinstance(figure, float):
            return Bandwidth(figure, least, best, partner, doubt)
        if isinstance(figure, Exception):
            found = with_error(NodeResult(name, "passed", coverage="probed"), figure, READ_THE_LOGS)
            return replace(found, message=f"{found.message} (with {partner}{doubt})")
        if figure.node == name:
            return figure
        return NodeResult(name, "skipped", f"its partner was {figure.coverage}", coverage="not reached")

    found = {name: result(name, pair, figure) for pair, figure in [*first.items(), *good.items()] for name in pair}
    return found | {pair[0]: result(pair[0], pair, figure) for pair, figure in second.items()}


def _figures(outcomes: Mapping[Group, Outcome]) -> dict[Group, _Figure]:
    found: dict[Group, _Figure] = {}
    for pair, outcome in outcomes.items():
        try:
            found[pair] = nccl.bus_bandwidth(outcome) if isinstance(outcome, str) else outcome
        except (Broken, Unreadable) as trouble:
            found[pair] = trouble
    return found
