"""The resources of the machine that a local cluster runs on."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil

from gpu_conformance.sources import processor

GIB = 2**30
INOTIFY = ("/proc/sys/fs/inotify/max_user_instances", "/proc/sys/fs/inotify/max_user_watches")


@dataclass(frozen=True)
class Machine:
    architecture: str
    cores: int
    memory: float
    """The free memory, in GiB."""
    inotify: tuple[int, ...] = ()
    """The inotify limits on instances and watches, if the target's nodes can exhaust them."""
    folders: tuple[Path, ...] = ()
    """The folders that hold the cluster's data, besides the cache and the state."""


def this_host() -> Machine:
    """Describes this Linux host. In a container, the memory is capped at the container's limit."""
    memory, limit = psutil.virtual_memory().available, Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        memory = min(memory, int(text))
    return Machine(processor.of_host(), len(os.sched_getaffinity(0)), memory / GIB)
