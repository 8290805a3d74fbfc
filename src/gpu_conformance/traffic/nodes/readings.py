"""Something that was read of each node, and the result of a case that judges it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from gpu_conformance.errors import CannotRun, HarnessError, NotShown, OutOfReach
from gpu_conformance.hardware import Broken, NotRun
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.violations import Violated, Violation

NODES_SHOWN = 20
T = TypeVar("T")
Record = Callable[[list[NodeResult]], None]


@dataclass(frozen=True)
class Readings(Generic[T]):
    values: Mapping[str, T]
    """By node."""
    record: Record
    settled: tuple[NodeResult, ...] = ()
    """Of the nodes that gave no value."""
    base: Callable[[str], NodeResult] = lambda node: NodeResult(node, "passed")

    def expect_no(self, faults: Callable[[T], list[str]], *, then: str) -> None:
        """Fails for each node that has a fault. `then` is what to do about one."""
        __tracebackhide__ = True
        results = [self._judged(node, faults, then) for node in self.values] + list(self.settled)
        self.record(results)
        failed, unread = ([each for each in results if each.status == status] for status in ("failed", "other"))
        if failed:
            raise Violated(Violation("node", tuple(each.node for each in failed), _listed(failed)))
        if unread:
            raise HarnessError(_listed(unread))
        if not any(each.status == "passed" for each in results):
            reasons = Counter(each.message for each in results).most_common(1)
            message = ": ".join(["no node could be judged", *(reason for reason, _ in reasons)])
            raise OutOfReach(message) if self.values else CannotRun(message)

    def _judged(self, node: str, faults: Callable[[T], list[str]], then: str) -> NodeResult:
        base = self.base(node)
        try:
            found = faults(self.values[node])
        except NotShown as reason:
            return replace(base, status="skipped", message=str(reason), coverage="not compared")
        except CannotRun as reason:
            return replace(base, status="skipped", message=str(reason))
        except (Broken, NotRun) as trouble:
            return troubled(base, trouble, then)
        return troubled(base, Broken("; ".join(found)), then) if found else base


def troubled(base: NodeResult, trouble: Exception, then: str) -> NodeResult:
    if isinstance(trouble, Broken):
        return replace(base, status="failed", message=f"node {base.node} {trouble}", next_step=then)
    return replace(base, status="other", message=f"node {base.node}: {trouble}", next_step="Probe it again.")


def _listed(results: list[NodeResult]) -> str:
    more = [f"and {len(results) - NODES_SHOWN} more nodes"] * (len(results) > NODES_SHOWN)
    steps = dict.fromkeys(f"Next: {each.next_step}" for each in results[:NODES_SHOWN])
    return "\n".join([*(each.message for each in results[:NODES_SHOWN]), *more, *steps])
