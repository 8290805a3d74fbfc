"""Workers of one run on one cluster. They meet in a folder, and hold file locks there."""

import contextlib
import fcntl
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpu_conformance.deployment import local
from gpu_conformance.deployment.demands import Demand
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.lanes import lanes
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.errors import HarnessError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.targets.base import LocalTarget


@dataclass(frozen=True)
class Worker:
    index: int
    count: int
    folder: Path
    has_lanes: bool = False
    """Whether the controller hands out cases by component."""
    real_pools: int = 0
    """Where the workers have stand-in nodes: how many copies of the pool have a real kubelet."""
    _cluster: contextlib.ExitStack = field(default_factory=contextlib.ExitStack, init=False, compare=False)

    @property
    def seat(self) -> int:
        """Its share of a common cluster. One that replaces a crashed worker has an index beyond the count."""
        return self.index % self.count

    @property
    def real_seat(self) -> int:
        return self.seat % (self.real_pools or self.count)

    def lane(self, demands: Sequence[Demand]) -> frozenset[str]:
        """The components that it installs in a cluster of its own."""
        is_planned = self.has_lanes and self.index < self.count
        return lanes(demands, self.count)[self.index] if is_planned else lanes(demands, 1)[0]

    @contextlib.contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        with (self.folder / f"{name}.lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield

    def agree(self, nodes: list[str]) -> list[str]:
        """What the first worker to call this proposed."""
        with self.lock("nodes"):
            if not (file := self.folder / "nodes.json").exists():
                file.write_text(json.dumps(nodes))
            return list(json.loads(file.read_text()))

    @contextlib.contextmanager
    def turn(self, demand: Demand) -> Iterator[None]:
        """Waits until the case may run."""
        with contextlib.ExitStack() as held, self._cluster:
            if demand.real_nodes:
                self._line_up(held, f"pool-{self.real_seat}", alone=True)
            for name in sorted(demand.exclusive | demand.shared):
                self._line_up(held, name, alone=name in demand.exclusive)
            self._line_up(self._cluster, "cluster", alone=demand.alone)
            yield

    def go_alone(self) -> None:
        """Waits until the others' cases have ended, and holds back their next ones for the rest of this turn."""
        self._cluster.close()
        self._line_up(self._cluster, "cluster", alone=True)

    def _line_up(self, held: contextlib.ExitStack, name: str, *, alone: bool) -> None:
        with self.lock(f"{name}-line"):  # or those that share would keep one that runs alone waiting for ever
            held.enter_context(self.lock(name, shared=not alone))


def bring_up(kind: type[LocalTarget], request: Request, plan: Plan, worker: Worker, *, reuse: bool) -> Environment:
    """The first worker to come makes a cluster with a pool of whole GPUs for each, and removes it after the last."""
    pool, record = request.settings.pool, worker.folder / "cluster.json"
    copied = pool.model_copy(update={"nodes": pool.nodes * (worker.real_pools or worker.count)})
    settings = request.settings.model_copy(update={"pool": copied})
    request, stand_ins = replace(request, settings=settings), pool.nodes * worker.count if worker.real_pools else []
    with contextlib.ExitStack() as undo:
        with worker.lock("set-up"):
            if record.exists():
                if "failure" in (found := json.loads(record.read_text())):
                    raise HarnessError(found["failure"])
                undo.enter_context(worker.lock("users", shared=True))
                environment = local.join(Path(found["folder"]), settings, plan, found["errors"])
                undo.callback(environment.close)
            else:
                record.write_text(json.dumps({"failure": "another worker could not bring up the cluster"}))
                try:
                    environment = local.bring_up(kind, request, plan, reuse=reuse, stand_ins=stand_ins)
                except HarnessError as error:  # the terminal shows the reason of whichever worker ends first
                    record.write_text(json.dumps({"failure": str(error)}))
                    raise
                undo.callback(_close_last, worker, environment)
                errors = {
                    name: [each.helm_failure, each.health_error] for name, each in environment.installations.items()
                }
                folder = environment.cluster.kubeconfig.parent
                record.write_text(json.dumps({"folder": str(folder), "errors": errors}))
        cluster = _share(environment.cluster, worker.real_seat, len(pool.nodes))
        cheap = environment.stand_ins and _share(environment.stand_ins, worker.seat, len(pool.nodes))
        for each in (environment.installations | environment.on_demand).values():
            each.cluster = cluster
        close = undo.pop_all().close
        return replace(environment, cluster=cluster, stand_ins=cheap, close=close, go_alone=worker.go_alone)


def _share(cluster: Cluster, seat: int, size: int) -> Cluster:
    own = {name for key, names in cluster.pools.items() if key != COMMON_POOL for name in names}
    return replace(cluster, usable=frozenset(own | set(cluster.pools[COMMON_POOL][seat * size : (seat + 1) * size])))


def _close_last(worker: Worker, environment: Environment) -> None:
    with worker.lock("users"):
        environment.close()
