"""A site's queues as a tree, with what each was promised and what it got."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gpu_conformance.model.results import QueueResult, Run

MEASURES = ("alone", "together", "taken back", "at most")
_MAX_DEPTH = 12


@dataclass(frozen=True)
class Got:
    gpus: float
    is_kept: bool
    """Whether the queue got its guarantee or, for `at most`, stayed within its limit."""
    percent: float
    """The GPUs as a percentage of the guarantee or, for `at most`, of the limit."""


@dataclass(frozen=True)
class Row:
    queue: QueueResult
    branches: str
    got: dict[str, Got]


def trees(run: Run) -> dict[str, list[Row]]:
    """Returns a tree for each component, and for each configuration if the run has several."""
    results: dict[tuple[str, str], list[QueueResult]] = defaultdict(list)
    for case in run.cases:
        if case.queues:
            results[case.component, case.configuration] += case.queues
    several = len({configuration for _, configuration in results}) > 1
    return {f"{name}, {own}" if several else name: list(_rows(queues)) for (name, own), queues in results.items()}


def _rows(results: list[QueueResult]) -> Iterator[Row]:
    queues, children = {queue.name: queue for queue in results}, defaultdict(list)
    got: dict[str, dict[str, Got]] = defaultdict(dict)
    for queue in results:
        promised = (queue.limit if queue.measure == "at most" else queue.guarantee) or 0
        is_kept = queue.got <= promised if queue.measure == "at most" else queue.got >= promised
        percent = min(100, 100 * queue.got / promised) if promised else 0
        got[queue.name][queue.measure] = Got(queue.got, is_kept, percent)
    for name in sorted(queues):
        children[queues[name].parent].append(name)
    left = set(queues)

    def below(name: str, branches: str, indent: str) -> Iterator[Row]:
        left.discard(name)
        yield Row(queues[name], branches, got[name])
        own = [child for child in children[name] if child in left and len(indent) < 3 * _MAX_DEPTH]
        for child in own:
            fork, stem = ("└─ ", "   ") if child == own[-1] else ("├─ ", "│  ")
            yield from below(child, indent + fork, indent + stem)

    for name in sorted(queues, key=lambda name: (queues[name].parent in queues, name)):  # a cycle has no root
        if name in left:
            yield from below(name, "", "")
