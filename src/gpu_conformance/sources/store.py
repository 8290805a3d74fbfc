"""The download cache. An entry is used only once it is complete, and concurrent runs fill it only once."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from gpu_conformance.errors import Unavailable
from gpu_conformance.layout import cache_dir
from gpu_conformance.progress import step


def entry(category: str, label: str, key: object, fill: Callable[[Path], object]) -> Path:
    """Returns the folder for a key. `fill` gets it empty and at its final path, because conda prefixes cannot move."""
    name = f"{re.sub(r'[^A-Za-z0-9.]+', '-', label)[-40:]}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    folder = cache_dir() / category / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    from filelock import FileLock, Timeout  # slow to import, and a warm cache needs no lock

    lock = FileLock(folder.with_name(f"{name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=5)
    except Timeout:
        with step(f"waiting until {label} is in the cache"):
            lock.acquire()
    except OSError as error:
        raise Unavailable(f"cannot use the cache {cache_dir()}: {error.strerror}; set GPU_CONFORMANCE_CACHE") from None
    try:
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                fill(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            complete.touch()
    finally:
        lock.release()
    return folder


def fingerprint(path: Path) -> list[tuple[str, int, int]]:
    """Returns a value that changes when a file or a tree does, without reading the contents."""
    files = [Path(top, name) for top, _, names in os.walk(path, followlinks=True) for name in names] or [path]
    return sorted((str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files if file.exists())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
