"""Checks quickly whether this machine can take a run, and with how many workers and nodes."""

from dataclasses import astuple, dataclass

from gpu_conformance.errors import Unavailable
from gpu_conformance.layout import cache_dir, state_dir
from gpu_conformance.settings import Settings
from gpu_conformance.targets.base import Machine, free_disk

CASES_FOR_A_WORKER = 15
"""With fewer cases, a worker spends more time on getting its cluster or nodes than it saves."""
DISK_AT_LEAST, DISK_ADVISED = 1, 10
"""The limits for the cache, in GiB. Compiling takes the most space."""
MOST_NODES = 10
"""The most real nodes that a run chooses by itself. kind starts all at once, and gives each only 30 s."""
_RAISE_INOTIFY = "sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288"
_WORKERS = {"embedded": (2, 8), "kind": (1, 4)}
"""The most workers per core, and the most in total, by target."""


@dataclass(frozen=True)
class Use:
    """What a part of a run takes. Sizes are in GiB. docs/reference/targets.md says how they were measured."""

    memory: float
    disk: float = 0
    inotify_instances: int = 0
    inotify_watches: int = 0

    def plus(self, count: int, part: "Use") -> "Use":
        return Use(*(own + count * more for own, more in zip(astuple(self), astuple(part), strict=True)))


KIND_CONTROL_PLANE, KIND_WORKER = Use(3, 3.3, 40, 1000), Use(0.3, 1, 20, 500)
EMBEDDED_RUN, EMBEDDED_CLUSTER = Use(0.5), Use(1.5)


@dataclass(frozen=True)
class Load:
    """What a run asks of a machine."""

    target: str
    settings: Settings
    own_pools: int
    """How many components need nodes of their own."""
    cases: int
    stand_in_cases: int = 0
    is_size_given: bool = False
    """Whether the user chose the number of workers, and with it the number of nodes."""

    def real_pools(self, workers: int) -> int:
        """The other workers take only cases that get stand-in nodes."""
        if not self._is_mixed:
            return max(1, workers)
        fitting = [count for count in range(1, workers // 2 + 1) if self.is_size_given or self._is_small(count)]
        return max(fitting, default=1)

    def nodes(self, workers: int) -> int:
        return self._nodes_with(self.real_pools(workers))

    def workers(self, machine: Machine) -> int:
        for_a_core, at_most = _WORKERS[self.target]
        most = min(for_a_core * machine.cores, at_most)
        most = min(most * (2 if self._is_mixed else 1), self.cases // CASES_FOR_A_WORKER)
        counts = [count for count in range(2, most + 1) if self._is_small(self.real_pools(count))]
        return max((count for count in counts if not self._shortages(machine, count)), default=0)

    def warnings(self, machine: Machine, workers: int, *, may_reuse: bool = False) -> list[str]:
        """Returns each shortage with its remedy. Raises if the cluster cannot start, unless a kept one may serve."""
        if machine.architecture not in ("amd64", "arm64"):
            raise Unavailable(f"there are no images for {machine.architecture}; use a machine with x86-64 or arm64")
        shortages = self._shortages(machine, workers)
        if not may_reuse and (fatal := [text for text, is_fatal in shortages.items() if is_fatal]):
            raise Unavailable("\n".join(fatal))
        return [*shortages, *_full_disks()]

    @property
    def _is_mixed(self) -> bool:
        return self.stand_in_cases > self.cases / 3

    def _nodes_with(self, real_pools: int) -> int:
        pool = self.settings.pool
        return 1 + len(pool.nodes) * real_pools + len(pool.hami_nodes) * self.own_pools

    def _is_small(self, real_pools: int) -> bool:
        return self.target != "kind" or real_pools == 1 or self._nodes_with(real_pools) <= MOST_NODES

    def _shortages(self, machine: Machine, workers: int) -> dict[str, bool]:
        """Maps the text of each shortage to whether the cluster cannot start with it."""
        nodes, is_kind = self.nodes(workers), self.target == "kind"
        use = (
            KIND_CONTROL_PLANE.plus(nodes - 1, KIND_WORKER)
            if is_kind
            else EMBEDDED_RUN.plus(workers or 1, EMBEDDED_CLUSTER)
        )
        less = "use fewer workers with -n" if self.real_pools(workers) > 1 else "name fewer components in --stack"
        found = {}
        if machine.memory < use.memory:
            text = f"the run needs about {use.memory:.0f} GiB of memory, and {machine.memory:.1f} are free"
            found[f"{text}; {less}, or give {'Docker' if is_kind else 'the machine'} more"] = (
                machine.memory < use.memory / 2
            )
        if machine.disk < use.disk:
            text = f"{nodes} nodes need about {use.disk:.0f} GiB of Docker's disk, and {machine.disk:.1f} are free"
            found[f"{text}; run `docker system prune`, {less}, or use `--target embedded` on Linux"] = True
        if machine.inotify and (machine.inotify[0] < use.inotify_instances or machine.inotify[1] < use.inotify_watches):
            text = f"the inotify limits ({machine.inotify[0]} instances, {machine.inotify[1]} watches) are too low"
            found[f"{text} for {nodes} nodes; where Docker runs: {_RAISE_INOTIFY}"] = True
        return found


def _full_disks() -> list[str]:
    found: dict[int, str] = {}
    for folder, variable in {cache_dir(): "GPU_CONFORMANCE_CACHE", state_dir(): "GPU_CONFORMANCE_STATE"}.items():
        free, device = free_disk(folder)
        text = f"{folder} has {free:.1f} GiB of disk free, and a first run can take {DISK_ADVISED}"
        text += f"; make room, or set {variable}"
        if free < DISK_AT_LEAST:
            raise Unavailable(text)
        if free < DISK_ADVISED:
            found.setdefault(device, text)
    return list(found.values())
