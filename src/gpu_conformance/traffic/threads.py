"""Sends thousands of requests side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
THREADS = 8


def for_each(action: Callable[[T], object], items: Iterable[T]) -> None:
    """Runs the action in parallel, in about the given order. The first error cancels the items not yet started."""
    threads = ThreadPoolExecutor(THREADS)
    try:
        list(threads.map(action, items))
    finally:
        threads.shutdown(cancel_futures=True)
