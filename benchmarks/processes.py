"""The CPU time and memory of a process and all below it, from Linux's /proc."""

import contextlib
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Usage:
    name: str
    is_harness: bool
    cpu_seconds: float
    peak_megabytes: float


def usage_below(root: int) -> dict[int, Usage]:
    stats: dict[int, list[str]] = {}
    children = defaultdict(list)
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = stats[int(file.parent.name)] = file.read_text().rpartition(")")[2].split()
            children[int(fields[1])].append(int(file.parent.name))
    family, found = [root], {}
    for pid in family:
        family += children[pid]
        with contextlib.suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            if pid in stats and (peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())):
                found[pid] = _usage(words, (int(stats[pid][11]) + int(stats[pid][12])) / _TICKS, int(peak[1]))
    return found


def _usage(words: list[str], seconds: float, kibibytes: int) -> Usage:
    """The harness is whatever Python runs: pytest, the stand-in kubelet in `embedded.init`, and the relay."""
    program = Path(words[0]).name
    modules = [word for word in words if word.startswith("gpu_conformance")] if program.startswith("python") else []
    return Usage(modules[0] if modules else program, program.startswith("python"), seconds, kibibytes * 1024 / 1e6)
