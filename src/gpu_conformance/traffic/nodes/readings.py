"""What was read of each node, and the result of a case that tests it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from gpu_conformance.errors import CannotRun, HarnessError, OutOfReach
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.violations import Violated
from gpu_conformance.rules import nodes
from gpu_conformance.rules.nodes import NODES_SHOWN, TESTS, NodesSeen, Reading

T = TypeVar("T", bound=Reading)
Record = Callable[[list[NodeResult]], None]


@dataclass(frozen=True)
class Readings(Generic[T]):
    values: Mapping[str, T]
    record: Record
    passes: Mapping[str, NodeResult]
    """The result, if it passes, of each node that gave any reading."""
    settled: tuple[NodeResult, ...] = ()
    """The results of the nodes that are not in `values`."""

    def expect(self, test: str, *, then: str) -> None:
        """Applies one of `rules.nodes.TESTS` to each node. `then` says what to do about a node that fails."""
        try:
            self.expect_no(TESTS[test], then=then)
        except Violated as failure:
            failed = failure.violation.subjects[:NODES_SHOWN]  # a reading can be large, so the history keeps few
            readings: dict[str, Reading] = {node: self.values[node] for node in failed if node in self.values}
            probes = tuple(result for result in self.settled if result.node in failed)
            failure.observation = NodesSeen(test, readings, then, probes)
            raise

    def expect_no(self, errors: Callable[[T], list[str]], *, then: str) -> None:
        """Applies a check's own function to each node."""
        results = [nodes.result_of(self.passes[node], errors, value, then) for node, value in self.values.items()]
        results += self.settled
        self.record(results)
        for violation in nodes.violations_of(results):
            raise Violated(violation)
        if unread := [result for result in results if result.status == "other"]:
            raise HarnessError(nodes.summary(unread))
        if not any(result.status == "passed" for result in results):
            reasons = Counter(result.message for result in results).most_common(1)
            message = ": ".join(["no node could be checked", *(reason for reason, _ in reasons)])
            raise OutOfReach(message) if self.passes else CannotRun(message)
