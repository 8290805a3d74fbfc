"""Brings up a local cluster with the stack, or takes over the one that `gpu-conformance up` keeps."""

import contextlib
import functools
import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.adapter import registry
from gpu_conformance.deployment import assumptions, charts, clusters, fake_nodes
from gpu_conformance.deployment.clusters import ClusterFolder
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.errors import BadInput, HarnessError
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NAMESPACE, PRIORITY_CLASS
from gpu_conformance.kube.scope import RUN
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import ComponentInfo
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.progress import say, step
from gpu_conformance.settings import STOCK, FakeNode, Settings
from gpu_conformance.sources import node_image
from gpu_conformance.sources.published import Release
from gpu_conformance.targets.base import LocalTarget, StartFailed
from gpu_conformance.traffic import neighbours
from gpu_conformance.versions import is_release_of

_UNUSED = "unused"
"""The pool of a case's other GPU nodes: the real ones where it has stand-ins, and the reverse."""


def bring_up(
    kind: type[LocalTarget],
    request: Request,
    plan: Plan,
    *,
    keep: bool = False,
    reuse: bool = True,
    copies: int = 1,
    stand_ins: Sequence[FakeNode] = (),
    first: Collection[str] | None = None,
) -> Environment:
    """Starts a cluster with `copies` of the pool. With `first`, the other components are left for `charts.install`."""
    smallest, request = request, request.with_nodes(request.settings.pool.nodes * copies)
    kind.pull(request.settings)
    clusters.sweep()
    if reuse and (environment := _take_over(kind, request, plan)):
        return environment
    folder = ClusterFolder.create(kind.name)
    target = kind(folder.path, request.settings)
    with contextlib.ExitStack() as undo:
        undo.callback(folder.remove, target)
        undo.callback(commands.end_all)
        try:
            names = _start(folder, target, request.settings, plan, keep=keep)
        except StartFailed as error:
            say(f"{error}\ntrying once more, with as few nodes as the run can have")
            target.stop()
            request = smallest
            names = _start(folder, target, request.settings, plan, keep=keep)
        settings = request.settings
        folder.save(stand_ins=target.add_stand_ins(len(stand_ins)) if stand_ins else [])
        environment = _environment(folder, target, request, plan)
        undo.callback(environment.cluster.cache.close)
        running = environment.installations[STOCK].info.version
        if settings.kubernetes and not is_release_of(settings.kubernetes, running):
            raise BadInput(f"kubernetes {settings.kubernetes} was asked for, and `kind.node_image` holds {running}")
        fake_nodes.equip(environment.cluster.api, names, settings.pool, plan.releases)
        for name, shape in zip(folder.record["stand_ins"], stand_ins, strict=False):
            fake_nodes.fit(environment.cluster.api, name, shape)
        neighbours.add_neighbour(environment.cluster.api)
        charts.install(environment, plan.releases if first is None else first, is_first=True)
        close = undo.pop_all().close
    if not keep:
        return replace(environment, close=close)
    failures = {name: item.helm_failure for name, item in environment.installations.items()}
    folder.save(kept=True, shape=_shape(settings), contents=_contents(environment), helm_failures=failures)
    return replace(environment, close=lambda: _hand_back(environment, folder))


def _start(folder: ClusterFolder, target: LocalTarget, settings: Settings, plan: Plan, *, keep: bool) -> list[str]:
    pools = [pool for pool, _ in fake_nodes.planned_nodes(settings.pool, plan.releases)]
    with step(f"starting the {target.name} cluster"):
        names = target.start(pools, keep=keep)
    folder.save(pools={pool: [n for n, p in zip(names, pools, strict=True) if p == pool] for pool in pools})
    return names


def bring_up_shared(
    kind: type[LocalTarget], request: Request, plan: Plan, worker: Worker, *, reuse: bool
) -> Environment:
    """The first worker creates one cluster with a pool of GPUs for each worker, and removes it after the last one."""
    nodes = request.settings.pool.nodes
    copies, stand_ins = worker.real_pools or worker.count, nodes * worker.count if worker.has_stand_ins else []
    with contextlib.ExitStack() as undo:
        with worker.lock("set-up"):
            if found := worker.recall("cluster"):
                if "failure" in found:
                    raise HarnessError(found["failure"])
                undo.enter_context(worker.lock("users", shared=True))
                folder = ClusterFolder(Path(found["folder"]))
                folder.read()
                environment = _environment(folder, folder.target(request.settings), request, plan)
                environment.take_on(plan.releases)
                for name, installation in environment.installations.items():
                    installation.helm_failure, installation.health_error = found["errors"][name]
                    installation.read_config()
                undo.callback(environment.close)
            else:
                worker.tell("cluster", {"failure": "another worker could not bring up the cluster"})
                try:
                    environment = bring_up(kind, request, plan, reuse=reuse, copies=copies, stand_ins=stand_ins)
                except HarnessError as error:  # the terminal shows the reason of whichever worker ends first
                    worker.tell("cluster", {"failure": str(error)})
                    raise
                undo.callback(_close_after_other_workers, worker, environment)
                installed = environment.installations.items()
                errors = {name: [item.helm_failure, item.health_error] for name, item in installed}
                worker.tell("cluster", {"folder": str(environment.cluster.kubeconfig.parent), "errors": errors})
        # After a failed start, the cluster has fewer nodes than were planned.
        worker = replace(worker, real_pools=len(environment.cluster.pools[COMMON_POOL]) // len(nodes))
        cluster = _share(environment.cluster, worker.real_seat, len(nodes))
        own_stand_ins = environment.stand_ins and _share(environment.stand_ins, worker.seat, len(nodes))
        for installation in (environment.installations | environment.on_demand).values():
            installation.cluster = cluster
        close = undo.pop_all().close
        return replace(environment, cluster=cluster, stand_ins=own_stand_ins, worker=worker, close=close)


def _share(cluster: Cluster, seat: int, size: int) -> Cluster:
    own = {name for key, names in cluster.pools.items() if key != COMMON_POOL for name in names}
    return replace(cluster, usable=frozenset(own | set(cluster.pools[COMMON_POOL][seat * size : (seat + 1) * size])))


def _close_after_other_workers(worker: Worker, environment: Environment) -> None:
    with worker.lock("users"):
        environment.close()


def _environment(folder: ClusterFolder, target: LocalTarget, request: Request, plan: Plan) -> Environment:
    """Returns an environment in which no component counts as installed yet."""
    kubeconfig, settings, architecture = folder.path / "kubeconfig", request.settings, target.architecture()
    api = connect(kubeconfig)
    pools = {pool: tuple(names) for pool, names in folder.record["pools"].items()}
    tolerations = ({"key": NVIDIA, "operator": "Exists", "effect": "NoSchedule"}, *settings.pool.tolerations)
    cache, run_id = Cache(api, settings.limits), secrets.token_hex(3)
    cluster = Cluster(api, cache, kubeconfig, target.abilities, run_id, pools, node_image.REFERENCE, tolerations)
    stock = ComponentInfo(api.call("GET", "/version")["gitVersion"], "cluster", simulated=target.simulated)
    installations = {STOCK: Installation(registry.adapters()[STOCK](), cluster, stock)}

    def planned(name: str, release: Release) -> Installation:
        component = registry.charts()[name]()
        simulated = (*target.simulated, *component.simulated)
        info = ComponentInfo(release.version, release.source, release.digest, simulated, notes=release.notes)
        return Installation(component, cluster, info, release, plan.values[name], plan.configurations[name])

    api_health = ApiHealth(cluster.cache, functools.partial(target.restarts, cluster.cache))
    environment = Environment(target, cluster, installations, api_health, cluster.cache.close, dict(plan.absent))
    environment.on_demand = {name: planned(name, item) for name, item in (plan.releases | plan.controllers).items()}
    environment.compile = lambda name, pending: request.compiled(name, pending, architecture)
    supply = assumptions.ImageSupply(settings, architecture, environment.load)
    for installation in (installations | environment.on_demand).values():
        installation.supply_images = supply
    if names := folder.record.get("stand_ins"):
        abilities = target.abilities - {Ability.REAL_KUBELET}
        swapped = pools | {COMMON_POOL: tuple(names), _UNUSED: pools[COMMON_POOL]}
        pools[_UNUSED] = tuple(names)
        environment.stand_ins = replace(cluster, pools=swapped, abilities=abilities)
    return environment


def _shape(settings: Settings) -> str:
    parts = (settings.pool.model_dump_json(), settings.kind.model_dump_json(), settings.kubernetes, settings.platform)
    return hashlib.sha256("".join(filter(None, parts)).encode()).hexdigest()


def _contents(environment: Environment) -> dict[str, str]:
    """Identifies each release with its values, without storing them: they may hold secrets."""
    parts = {
        name: (item.info.version, item.info.digest, item.values.digest, item.configuration)
        for name, item in environment.installations.items()
    }
    return {name: hashlib.sha256(repr(part).encode()).hexdigest() for name, part in parts.items()}


def _take_over(kind: type[LocalTarget], request: Request, plan: Plan) -> Environment | None:
    """Returns a kept cluster that has everything in the plan, and that no other run is using."""
    settings = request.settings
    for folder in clusters.idle_folders():
        if not folder.record.get("kept") or folder.record["target"] != kind.name:
            folder.release()
            continue
        api = connect(folder.path / "kubeconfig")
        api.patience = 3
        try:
            api.text("/readyz")
        except HarnessError:
            with step(f"removing the kept cluster {folder.path.name}, which no longer answers"):
                folder.remove()
            continue
        environment = _environment(folder, folder.target(settings), request, plan)
        environment.take_on(plan.releases)
        has_same_shape = folder.record["shape"] == _shape(settings)
        if not has_same_shape or not _contents(environment).items() <= folder.record["contents"].items():
            say(f"not using the kept cluster {folder.path.name}: its stack or its settings differ")
            environment.cluster.cache.close()
            folder.release()
            continue
        say(f"using the kept cluster {folder.path.name}")
        for name, installation in environment.installations.items():
            installation.helm_failure = installation.health_error = folder.record["helm_failures"][name]
            installation.read_config()
        return replace(environment, close=functools.partial(_hand_back, environment, folder))
    return None


def _hand_back(environment: Environment, folder: ClusterFolder) -> None:
    cluster = environment.cluster
    try:
        with contextlib.suppress(Violated):  # the next run tries again, and reports it
            environment.stop_real_agents()
        for kind in (NAMESPACE, PRIORITY_CLASS):
            for obj in cluster.api.items(kind, labelSelector=RUN):
                cluster.api.delete(obj)
    finally:
        cluster.cache.close()
        folder.release()
