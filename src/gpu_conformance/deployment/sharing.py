"""Brings up one local cluster for all the workers of a run."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

from gpu_conformance.deployment import local
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.errors import HarnessError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.targets.base import LocalTarget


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
        return replace(environment, cluster=cluster, stand_ins=cheap, close=close)


def _share(cluster: Cluster, seat: int, size: int) -> Cluster:
    own = {name for key, names in cluster.pools.items() if key != COMMON_POOL for name in names}
    return replace(cluster, usable=frozenset(own | set(cluster.pools[COMMON_POOL][seat * size : (seat + 1) * size])))


def _close_last(worker: Worker, environment: Environment) -> None:
    with worker.lock("users"):
        environment.close()
