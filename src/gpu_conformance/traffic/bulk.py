"""Requests and waits for thousands of objects."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.waits import Condition, Seen, eventually

THREADS = 8
T = TypeVar("T")


def for_each(action: Callable[[T], object], items: Iterable[T]) -> None:
    """Side by side, in about the order given. The first error drops the items that have not begun."""
    threads = ThreadPoolExecutor(THREADS)
    try:
        for _ in threads.map(action, items):
            pass
    finally:
        threads.shutdown(cancel_futures=True)


@dataclass
class Countdown:
    """Follows a number that should fall."""

    left: Callable[[], float]
    _least: float = math.inf
    _since: float = field(default_factory=time.monotonic)

    def seconds_stuck(self) -> float:
        if (left := self.left()) < self._least:
            self._least, self._since = left, time.monotonic()
        return time.monotonic() - self._since


def count_down(expectation: str, cache: Cache, left: Callable[[], float], state: Callable[[], str]) -> None:
    """Waits until nothing is left. Its limit is on the time without progress, so it suits any size and machine.

    It polls, because a look after each of many thousand events would cost more than the events do.
    """
    countdown = Countdown(left)

    def look() -> Seen:
        with cache.changed:
            if not left():
                return Seen(True)
            if countdown.seconds_stuck() < cache.limits.timer:
                return Seen(False)
            return Seen(False, f"no progress for {cache.limits.timer:g} s\n{state()}", final=True)

    eventually(Condition(expectation, cache, look, polls=True), math.inf)
