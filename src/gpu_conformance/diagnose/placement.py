"""Which nodes a pod's selectors, affinity and tolerations allow.

A set of nodes is the bits of an integer. At 2,000 nodes that is hundreds of times faster than a loop for each pod.
"""

import bisect
import itertools
import json
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property, reduce
from typing import TypeVar

from gpu_conformance.diagnose.scalars import number_or
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

K = TypeVar("K", bound=Hashable)
_NAME, _ABSENT = "metadata.name", "\0"
_CORDONED = {"spec": {"taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]}}


class Threshold:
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
        self._closed: dict[str, dict[str, int]] = {}

    def members(self, nodes: int) -> Iterator[Obj]:
        while nodes:
            yield self._nodes[(nodes & -nodes).bit_length() - 1]
            nodes &= nodes - 1

    def labelled(self, selector: dict[str, str]) -> int:
        return reduce(operator.and_, (self._values(key).get(value, 0) for key, value in selector.items()), self.all)

    def unselected(self, spec: Obj) -> dict[str, int]:
        selector, terms = spec.get("nodeSelector", {}), affinity_terms(spec)
        excluded = {f"selector {key}={value}": ~self.labelled({key: value}) for key, value in selector.items()}
        excluded["required node affinity"] = ~_union(map(self._matching_term, terms)) if terms else 0
        return excluded

    def usable(self, spec: Obj, nodes: int, obstacles: Counter[str]) -> int:
        """Returns those of `nodes` that the pod may use. `obstacles` counts the first reason against each other one."""
        for reason, excluded in (self.unselected(spec) | self._closed_to(spec.get("tolerations", []))).items():
            if nodes & excluded:
                obstacles[reason] += (nodes & excluded).bit_count()
                nodes &= ~excluded
        return nodes

    @cached_property
    def _by_taints(self) -> dict[str, int]:
        return sets_by(json.dumps([node.get("spec"), is_down(node)]) for node in self._nodes)

    def _closed_to(self, tolerations: list[Obj]) -> dict[str, int]:
        if (key := json.dumps(tolerations)) not in self._closed:
            closed = self._closed[key] = defaultdict(int)
            for nodes in self._by_taints.values():
                if reason := _why_closed(next(self.members(nodes)), tolerations):
                    closed[reason] |= nodes
        return self._closed[key]

    def _matching_term(self, term: Obj) -> int:
        expressions = (*term.get("matchExpressions", ()), *term.get("matchFields", ()))
        return reduce(operator.and_, map(self._matching_expression, expressions), self.all)

    def _matching_expression(self, expression: Obj) -> int:
        key = expression.get("key", "")
        values = self._values(key)
        listed = _union(values.get(value, 0) for value in expression.get("values", ()))
        lacking = values.get(_ABSENT, 0)
        by_operator = {"In": listed, "NotIn": ~listed, "Exists": ~lacking, "DoesNotExist": lacking}
        if expression.get("operator") in by_operator:
            return by_operator[expression["operator"]]
        compare = operator.gt if expression.get("operator") == "Gt" else operator.lt
        bound = number_or("".join(expression.get("values", ())), math.nan)
        return _union(nodes for value, nodes in values.items() if compare(number_or(value, math.nan), bound))

    def _values(self, key: str) -> dict[str, int]:
        if key not in self._by_label:
            self._by_label[key] = sets_by(
                objects.name(node) if key == _NAME else dig(node, "metadata", "labels", key, default=_ABSENT)
                for node in self._nodes
            )
        return self._by_label[key]


def affinity_terms(spec: Obj) -> list[Obj]:
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return objects.maps(required, "nodeSelectorTerms")


def unmet_selector(node: Obj, spec: Obj) -> str:
    return next((reason for reason, nodes in NodeSets([node]).unselected(spec).items() if nodes & 1), "")


def is_down(node: Obj) -> bool:
    return objects.condition(node, "Ready").get("status") in ("False", "Unknown")


def _why_closed(node: Obj, tolerations: list[Obj]) -> str:
    if taints := objects.untolerated(node, tolerations):
        return f"taint {objects.taint_text(taints[0])}"
    if dig(node, "spec", "unschedulable") and objects.untolerated(_CORDONED, tolerations):
        return "a cordon"
    return "the node not being Ready" if is_down(node) else ""


def sets_by(keys: Iterable[K]) -> dict[K, int]:
    """Takes one key per node, and returns the set of nodes for each key."""
    sets: dict[K, int] = defaultdict(int)
    for index, key in enumerate(keys):
        sets[key] |= 1 << index
    return dict(sets)


def _union(sets: Iterable[int]) -> int:
    return reduce(operator.or_, sets, 0)
