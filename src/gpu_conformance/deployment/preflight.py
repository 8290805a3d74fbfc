"""Checks quickly whether this machine can take a run, and with how many workers."""

import os
import shutil
from dataclasses import dataclass

from gpu_conformance.errors import Unavailable
from gpu_conformance.layout import cache_dir, state_dir
from gpu_conformance.settings import Settings
from gpu_conformance.targets.base import GIB, Machine

CASES_FOR_A_WORKER = 15
"""With fewer cases, a worker spends more time on getting its cluster or nodes than it saves."""
DISK_AT_LEAST, DISK_ADVISED = 1, 10
"""The limits are in GiB. Compiling takes the most space."""
INOTIFY_FOR_A_NODE = (40, 8192)
_RAISE_INOTIFY = "sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288"
_WORKERS = {"embedded": (2, 8), "kind": (1, 4)}
"""The most workers per core, and the most in total, by target."""


@dataclass(frozen=True)
class Load:
    """What a run asks of a machine."""

    target: str
    settings: Settings
    own_pools: int
    """How many components need nodes of their own."""
    cases: int
    stand_in_cases: int = 0

    def real_pools(self, workers: int) -> int:
        """The other workers take only cases that get stand-in nodes."""
        return max(1, workers // 2 if self._is_mixed else workers)

    def nodes(self, workers: int) -> int:
        pool = self.settings.pool
        return 1 + len(pool.nodes) * self.real_pools(workers) + len(pool.hami_nodes) * self.own_pools

    def workers(self, machine: Machine) -> int:
        for_a_core, at_most = _WORKERS[self.target]
        most = min(for_a_core * machine.cores, at_most)
        most = min(most * (2 if self._is_mixed else 1), self.cases // CASES_FOR_A_WORKER)
        return max((count for count in range(2, most + 1) if not self._shortages(machine, count)), default=0)

    def warnings(self, machine: Machine, workers: int) -> list[str]:
        """Returns each shortage with its remedy. Raises if the run cannot work at all."""
        if machine.architecture not in ("amd64", "arm64"):
            raise Unavailable(f"there are no images for {machine.architecture}; use a machine with x86-64 or arm64")
        return self._shortages(machine, workers) + _full_disks(machine)

    @property
    def _is_mixed(self) -> bool:
        return self.stand_in_cases > self.cases / 3

    def _shortages(self, machine: Machine, workers: int) -> list[str]:
        found, nodes = [], self.nodes(workers)
        memory = 2 + 0.3 * nodes if self.target == "kind" else 0.5 + 1.5 * max(workers, 1)  # GiB
        if machine.memory < memory:
            remedy = "use fewer workers with -n" if workers > 1 else "name fewer components in --stack"
            found.append(
                f"the run needs about {memory:.0f} GiB of memory, and {machine.memory:.1f} are free; "
                f"{remedy}, or give {'Docker' if self.target == 'kind' else 'the machine'} more"
            )
        if any(limit < needed * nodes for limit, needed in zip(machine.inotify, INOTIFY_FOR_A_NODE, strict=False)):
            found.append(
                f"the inotify limits ({machine.inotify[0]} instances, {machine.inotify[1]} watches) are low for "
                f"{nodes} nodes, whose pods may crash with `too many open files`; where Docker runs: {_RAISE_INOTIFY}"
            )
        return found


def _full_disks(machine: Machine) -> list[str]:
    remedies = {cache_dir(): "set GPU_CONFORMANCE_CACHE", state_dir(): "set GPU_CONFORMANCE_STATE"}
    remedies |= dict.fromkeys(machine.folders, "run `docker system prune`")
    found: dict[int, str] = {}
    for folder, remedy in remedies.items():
        existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
        free = shutil.disk_usage(existing).free / GIB
        text = f"{folder} has {free:.1f} GiB of disk free, and a first run can take {DISK_ADVISED}"
        text += f"; make room, or {remedy}"
        if free < DISK_AT_LEAST:
            raise Unavailable(text)
        if free < DISK_ADVISED:
            found.setdefault(existing.stat().st_dev, text)
    return list(found.values())
