"""This process's temporary folder. Creating it also removes the folders that killed processes left behind."""

import atexit
import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
from pathlib import Path

_PREFIX = "gpu-conformance-scratch-"
_MARK = ".in-use-while-locked"


@functools.cache
def folder() -> Path:
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_MARK}"):
        with contextlib.suppress(OSError), mark.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if mark.stat().st_uid == os.getuid():
                shutil.rmtree(mark.parent)
    own = Path(tempfile.mkdtemp(prefix=_PREFIX))
    # Lock the marker before naming it, so that no other process sees it unlocked. Exiting releases the lock.
    fcntl.flock(os.open(own / "new", os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX)
    (own / "new").rename(own / _MARK)
    atexit.register(shutil.rmtree, own, ignore_errors=True)
    return own
