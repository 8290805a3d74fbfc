"""Sets of nodes as the bits of an integer, so that a question about all nodes costs no loop over them."""

import bisect
import itertools
import json
import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import reduce
from typing import TypeVar

from gpu_conformance.diagnose.placement import affinity_terms, holds, is_down, obstacle
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

K = TypeVar("K", bound=Hashable)
_NAME, _ABSENT = "metadata.name", "\0"


class Threshold:
    """Which nodes have at least some amount."""

    def __init__(self, amounts: Iterable[float]) -> None:
        having = sets_by(amounts)
        self._amounts = sorted(having)
        largest_first = [having[amount] for amount in reversed(self._amounts)]
        self._sets = list(itertools.accumulate(largest_first, operator.or_, initial=0))[::-1]

    def at_least(self, amount: float) -> int:
        return self._sets[bisect.bisect_left(self._amounts, amount * (1 - 1e-12))]


class NodeSets:
    def __init__(self, nodes: list[Obj]) -> None:
        self._nodes, self.all = nodes, (1 << len(nodes)) - 1
        self._by_label: dict[str, dict[str, int]] = {}
        self._alike = sets_by(json.dumps([node.get("spec"), is_down(node)]) for node in nodes)
        self._closed: dict[str, dict[str, int]] = {}

    def members(self, nodes: int) -> Iterator[Obj]:
        while nodes:
            yield self._nodes[(nodes & -nodes).bit_length() - 1]
            nodes &= nodes - 1

    def labelled(self, selector: dict[str, str]) -> int:
        return reduce(operator.and_, (self._values(key).get(value, 0) for key, value in selector.items()), self.all)

    def usable(self, spec: Obj, obstacles: Counter[str]) -> int:
        """The nodes that `obstacle` allows. Counts its reasons against those that the selector leaves, if any."""
        selector, terms = spec.get("nodeSelector", {}), affinity_terms(spec)
        closed = {f"selector {key}={value}": ~self.labelled({key: value}) for key, value in selector.items()}
        closed["required node affinity"] = ~_union(map(self._meeting, terms)) if terms else 0
        left = self.labelled(selector) or self.all
        for reason, nodes in (closed | self._closed_to(spec.get("tolerations", []))).items():
            if left & nodes:
                obstacles[reason] += (left & nodes).bit_count()
                left &= ~nodes
        return left

    def _closed_to(self, tolerations: list[Obj]) -> dict[str, int]:
        if (key := json.dumps(tolerations)) not in self._closed:
            closed = self._closed[key] = defaultdict(int)
            for nodes in self._alike.values():
                if reason := obstacle(next(self.members(nodes)), {"tolerations": tolerations}):
                    closed[reason] |= nodes
        return self._closed[key]

    def _meeting(self, term: Obj) -> int:
        expressions = (*term.get("matchExpressions", ()), *term.get("matchFields", ()))
        return reduce(operator.and_, map(self._holding, expressions), self.all)

    def _holding(self, expression: Obj) -> int:
        key = expression.get("key", "")
        values = self._values(key)
        listed = _union(values.get(value, 0) for value in expression.get("values", ()))
        lacking = values.get(_ABSENT, 0)
        by_operator = {"In": listed, "NotIn": ~listed, "Exists": ~lacking, "DoesNotExist": lacking}
        if expression.get("operator") in by_operator:
            return by_operator[expression["operator"]]
        return _union(nodes for value, nodes in values.items() if holds(expression, {key: value}))

    def _values(self, key: str) -> dict[str, int]:
        if key not in self._by_label:
            self._by_label[key] = sets_by(
                objects.name(node) if key == _NAME else dig(node, "metadata", "labels", key, default=_ABSENT)
                for node in self._nodes
            )
        return self._by_label[key]


def sets_by(keys: Iterable[K]) -> dict[K, int]:
    """From a key for each node, the nodes of each key."""
    sets: dict[K, int] = defaultdict(int)
    for at, key in enumerate(keys):
        sets[key] |= 1 << at
    return dict(sets)


def _union(sets: Iterable[int]) -> int:
    return reduce(operator.or_, sets, 0)
