"""Tells the user what a long step is doing."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from gpu_conformance.text import printable, redacted

HEARTBEAT_SECONDS = 30


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone, and clean-up must go on
        sys.stderr.write(f"gpu-conformance: {printable(redacted(text))}\n")
        sys.stderr.flush()


@contextlib.contextmanager
def step(doing: str) -> Iterator[None]:
    """Announces a step, repeats it while it lasts, and says how long it took."""
    start, done = time.monotonic(), threading.Event()

    def heartbeat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            say(f"{doing} ({time.monotonic() - start:.0f} s so far)")

    say(doing)
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    if (seconds := time.monotonic() - start) >= 2:
        say(f"{doing}: done in {seconds:.0f} s")
