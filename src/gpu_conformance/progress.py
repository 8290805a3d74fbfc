"""Prints progress messages to stderr."""

import contextlib
import hashlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from gpu_conformance.text import printable, redacted

HEARTBEAT_SECONDS = 30
_shared_folder: Path | None = None


def share(folder: Path) -> None:
    """Prints each line only once among all the processes that share this folder, such as xdist workers."""
    global _shared_folder
    _shared_folder = folder


def say(text: str) -> None:
    if _is_first(text):
        _print(text)


@contextlib.contextmanager
def step(doing: str) -> Iterator[None]:
    """Announces a step, repeats it while it lasts, and says how long it took."""
    if not _is_first(doing):
        yield
        return
    start, done = time.monotonic(), threading.Event()

    def heartbeat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            _print(f"{doing} ({time.monotonic() - start:.0f} s so far)")

    _print(doing)
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    if (seconds := time.monotonic() - start) >= 2:
        _print(f"{doing}: done in {seconds:.0f} s")


def _is_first(text: str) -> bool:
    try:
        if _shared_folder:
            (_shared_folder / f"said-{hashlib.sha256(ascii(text).encode()).hexdigest()}").touch(exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True


def _print(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone, and clean-up must go on
        over_the_bar = "\r\x1b[2K" if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else ""
        sys.stderr.write(f"{over_the_bar}gpu-conformance: {redacted(printable(text))}\n")
        sys.stderr.flush()
