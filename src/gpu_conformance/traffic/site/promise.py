"""Waits until one of the user's objects gets what its file promises. `rules/site.py` decides whether it does."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_violations
from gpu_conformance.model.violations import require
from gpu_conformance.rules.site import SiteSeen


@dataclass(frozen=True)
class Promise:
    what: str
    cache: Cache
    observe: Callable[[], SiteSeen]
    is_stuck: Callable[[], bool] = bool  # the component has refused, so a shorter wait is enough
    is_final: Callable[[], bool] = bool
    explain: Callable[[str], Iterable[str]] = lambda _: ()  # gives the likely causes of a subject's error

    @property
    def condition(self) -> Condition:
        return no_violations(f"it {self.what}", self.cache, lambda: [self.observe()])

    def is_kept(self, patience: float = 0) -> bool:
        """Waits for as long as there is progress, so that one limit suits a site of any size."""
        limits, condition, since = self.cache.limits, self.condition, time.monotonic()
        states: set[str] = set()

        def has_settled() -> Seen:
            nonlocal since
            with self.cache.changed:
                seen = condition.look()
                if seen.state not in states:  # a repeated state is not progress
                    states.add(seen.state)
                    since = time.monotonic()
                idle = time.monotonic() - since
                is_over = idle > limits.react or (idle > (patience or limits.react / 3) and self.is_stuck())
                return Seen(seen.holds or is_over or self.is_final())

        eventually(Condition(condition.expectation, self.cache, has_settled, polls=True), math.inf)
        return bool(condition)

    def require(self) -> None:
        if not self.is_kept():
            seen = self.observe()
            subjects = [subject for violation in seen.violations() for subject in violation.subjects]
            require(replace(seen, causes={subject: tuple(self.explain(subject)) for subject in subjects}))
