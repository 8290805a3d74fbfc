"""What was read of each node, and the result of a case that tests it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from gpu_conformance.errors import CannotRun, HarnessError, OutOfReach
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.violations import Violated
from gpu_conformance.rules import nodes
from gpu_conformance.rules.nodes import NODES_SHOWN, TESTS, Exporter, NodesSeen, Reading

T = TypeVar("T", bound=Reading)
Record = Callable[[list[NodeResult]], None]


@dataclass(frozen=True)
class Readings(Generic[T]):
    values: Mapping[str, T]
    record: Record
    settled: tuple[NodeResult, ...] = ()
    """The results of the nodes that gave no reading."""
    base: Callable[[str], NodeResult] = lambda node: NodeResult(node, "passed")
    """Gives a node's result if it passes."""
    was_read: bool = False
    """Whether a node gave a first reading, although none gave the second."""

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

    def expect_no(self, faults: Callable[[T], list[str]], *, then: str) -> None:
        """Applies a check's own function to each node."""
        results = [nodes.result_of(self.base(node), faults, value, then) for node, value in self.values.items()]
        results += self.settled
        self.record(results)
        for violation in nodes.violations_of(results):
            raise Violated(violation)
        if unread := [result for result in results if result.status == "other"]:
            raise HarnessError(nodes.summary(unread))
        if not any(result.status == "passed" for result in results):
            reasons = Counter(result.message for result in results).most_common(1)
            message = ": ".join(["no node could be judged", *(reason for reason, _ in reasons)])
            raise OutOfReach(message) if self.values or self.was_read else CannotRun(message)

    def extended(self, read: Callable[[str, T], Exporter], *, then: str) -> "Readings[Exporter]":
        """Reads each node's exporter too. A node where that fails gets its result at once."""
        values, settled = {}, list(self.settled)
        for node, value in self.values.items():

            def attempt(reading: T, node: str = node) -> list[str]:
                values[node] = read(node, reading)
                return []

            if (result := nodes.result_of(self.base(node), attempt, value, then)).status != "passed":
                settled.append(result)
        return Readings(values, self.record, tuple(settled), self.base, bool(self.values))
