"""What is expected of the user's objects. A broken promise names the file and the object first, and then the cause."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.waits import Condition, Seen, eventually
from gpu_conformance.model.violations import Violated, Violation

RULE = "site"
FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Promise:
    what: str
    cache: Cache
    faults: Callable[[], Sequence[tuple[object, str]]]
    """Each with the manifest, queue or job that has it."""
    is_stuck: Callable[[], bool] = bool
    """Whether the component has said no, so that a shorter wait will do."""
    is_final: Callable[[], bool] = bool
    explain: Callable[[object], Sequence[str]] = lambda _: ()

    @property
    def condition(self) -> Condition:
        def look() -> Seen:
            faults = self.faults()
            return Seen(not faults, "\n".join(f"{subject}: {text}" for subject, text in faults[:FAULTS_SHOWN]))

        return Condition(f"it {self.what}", self.cache, look).named(RULE)

    def is_kept(self, patience: float = 0) -> bool:
        """Waits for as long as there is progress, so that one limit suits a site of any size."""
        __tracebackhide__ = True
        limits, condition, since = self.cache.limits, self.condition, time.monotonic()
        states: set[str] = set()

        def has_settled() -> Seen:
            nonlocal since
            with self.cache.changed:
                seen = condition.look()
                if seen.state not in states:  # going round in a circle is no progress
                    states.add(seen.state)
                    since = time.monotonic()
                idle = time.monotonic() - since
                is_over = idle > limits.react or (idle > (patience or limits.react / 3) and self.is_stuck())
                return Seen(seen.holds or is_over or self.is_final())

        eventually(Condition(condition.expectation, self.cache, has_settled, polls=True), math.inf)
        return bool(condition)

    def require(self) -> None:
        __tracebackhide__ = True
        if not self.is_kept() and (faults := self.faults()):
            lines = [
                "; ".join([f"{subject}: {text}", *self.explain(subject)]) for subject, text in faults[:FAULTS_SHOWN]
            ]
            lines += [f"and {len(faults) - FAULTS_SHOWN} more"] if len(faults) > FAULTS_SHOWN else []
            raise Violated(
                Violation(RULE, tuple(str(subject) for subject, _ in faults[:FAULTS_SHOWN]), "\n".join(lines))
            )
