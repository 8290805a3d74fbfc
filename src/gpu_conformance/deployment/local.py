"""Brings up a local cluster with the stack, or takes over the one that `gpu-conformance up` keeps."""

import contextlib
import functools
import hashlib
import json
import secrets
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.adapter import registry
from gpu_conformance.adapter.chart import CHART, Operands
from gpu_conformance.deployment import assumptions, clusters, fake_nodes
from gpu_conformance.deployment.clusters import ClusterFolder
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.errors import BadInput, HarnessError
from gpu_conformance.fakenode.inventory import HARDWARE, NODE_IMAGE, hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NAMESPACE, NODE, PRIORITY_CLASS
from gpu_conformance.kube.scope import RUN
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import ComponentInfo
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.progress import say, step
from gpu_conformance.settings import STOCK, FakeNode, Settings
from gpu_conformance.sources import node_image
from gpu_conformance.sources.published import Release
from gpu_conformance.targets.base import LocalTarget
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
    stand_ins: Sequence[FakeNode] = (),
) -> Environment:
    settings = request.settings
    kind.pull(settings)
    clusters.sweep()
    if reuse and (environment := _take_over(kind, settings, plan)):
        return environment
    folder = ClusterFolder.create(kind.name)
    target = kind(folder.path, settings)
    with contextlib.ExitStack() as undo:
        undo.callback(folder.remove, target)
        undo.callback(commands.end_all)
        pools = [pool for pool, _ in fake_nodes.planned_nodes(settings.pool, plan.releases)]
        with step(f"starting the {kind.name} cluster"):
            names = target.start(pools, keep=keep)
        folder.save(pools={pool: [n for n, p in zip(names, pools, strict=True) if p == pool] for pool in pools})
        folder.save(stand_ins=target.add_stand_ins(len(stand_ins)) if stand_ins else [])
        environment = _environment(folder, target, settings, plan)
        undo.callback(environment.cluster.cache.close)
        running = environment.installations[STOCK].info.version
        if settings.kubernetes and not is_release_of(settings.kubernetes, running):
            raise BadInput(f"kubernetes {settings.kubernetes} was asked for, and `kind.node_image` holds {running}")
        fake_nodes.equip(environment.cluster.api, names, settings.pool, plan.releases)
        for name, shape in zip(folder.record["stand_ins"], stand_ins, strict=False):
            fake_nodes.fit(environment.cluster.api, name, shape)
        _install(environment, target)
        close = undo.pop_all().close
    if not keep:
        return replace(environment, close=close)
    failures = {name: item.helm_failure for name, item in environment.installations.items()}
    folder.save(kept=True, shape=_shape(settings), contents=_contents(environment), helm_failures=failures)
    return replace(environment, close=lambda: _hand_back(environment.cluster, folder))


def bring_up_shared(
    kind: type[LocalTarget], request: Request, plan: Plan, worker: Worker, *, reuse: bool
) -> Environment:
    """The first worker creates one cluster with a pool of GPUs for each worker, and removes it after the last one."""
    nodes, record = request.settings.pool.nodes, worker.folder / "cluster.json"
    request = request.with_nodes(nodes * (worker.real_pools or worker.count))
    stand_ins = nodes * worker.count if worker.real_pools else []
    with contextlib.ExitStack() as undo:
        with worker.lock("set-up"):
            if record.exists():
                if "failure" in (found := json.loads(record.read_text())):
                    raise HarnessError(found["failure"])
                undo.enter_context(worker.lock("users", shared=True))
                folder = ClusterFolder(Path(found["folder"]))
                folder.read()
                environment = _environment(folder, folder.target(request.settings), request.settings, plan)
                for name, installation in environment.installations.items():
                    installation.helm_failure, installation.health_error = found["errors"][name]
                    installation.read_config()
                undo.callback(environment.close)
            else:
                record.write_text(json.dumps({"failure": "another worker could not bring up the cluster"}))
                try:
                    environment = bring_up(kind, request, plan, reuse=reuse, stand_ins=stand_ins)
                except HarnessError as error:  # the terminal shows the reason of whichever worker ends first
                    record.write_text(json.dumps({"failure": str(error)}))
                    raise
                undo.callback(_close_after_other_workers, worker, environment)
                installed = environment.installations.items()
                errors = {name: [item.helm_failure, item.health_error] for name, item in installed}
                record.write_text(json.dumps({"folder": str(environment.cluster.kubeconfig.parent), "errors": errors}))
        cluster = _share(environment.cluster, worker.real_seat, len(nodes))
        own_stand_ins = environment.stand_ins and _share(environment.stand_ins, worker.seat, len(nodes))
        for installation in (environment.installations | environment.on_demand).values():
            installation.cluster = cluster
        return replace(environment, cluster=cluster, stand_ins=own_stand_ins, close=undo.pop_all().close)


def _share(cluster: Cluster, seat: int, size: int) -> Cluster:
    own = {name for key, names in cluster.pools.items() if key != COMMON_POOL for name in names}
    return replace(cluster, usable=frozenset(own | set(cluster.pools[COMMON_POOL][seat * size : (seat + 1) * size])))


def _close_after_other_workers(worker: Worker, environment: Environment) -> None:
    with worker.lock("users"):
        environment.close()


def _environment(folder: ClusterFolder, target: LocalTarget, settings: Settings, plan: Plan) -> Environment:
    kubeconfig = folder.path / "kubeconfig"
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

    installations |= {name: planned(name, release) for name, release in plan.releases.items()}
    api_health = ApiHealth(cluster.cache, functools.partial(target.restarts, cluster.cache))
    environment = Environment(target, cluster, installations, api_health, cluster.cache.close, plan.absent)
    environment.on_demand = {name: planned(name, release) for name, release in plan.controllers.items()}
    supply = assumptions.ImageSupply(settings, target.architecture(), environment.load)
    for installation in (installations | environment.on_demand).values():
        installation.supply_images = supply
    if names := folder.record.get("stand_ins"):
        abilities = target.abilities - {Ability.REAL_KUBELET}
        swapped = pools | {COMMON_POOL: tuple(names), _UNUSED: pools[COMMON_POOL]}
        pools[_UNUSED] = tuple(names)
        environment.stand_ins = replace(cluster, pools=swapped, abilities=abilities)
    return environment


def _install(environment: Environment, target: LocalTarget) -> None:
    """Installs the charts side by side, each as soon as its images are there. One that fails stops no other."""
    charts: dict[str, Future[None]] = {}
    outage, limits = environment.api_health.outage_since_now(), environment.cluster.limits
    installations = environment.installations.values()
    # With other values, a webhook that is still starting may refuse the pods of another chart.
    is_tuned = all(not item.values.files and item.configuration != CHART for item in installations)

    def install(installation: Installation, earlier: list[Future[None]]) -> None:
        for chart in earlier:
            chart.result()
        if unfit := _unfit_node(installation, target):
            installation.helm_failure = unfit
            say(unfit)
            return
        name, info = installation.component.name, installation.info
        with step(f"installing {name} {info.version} ({info.source})"):
            try:
                installation.install()
            except Violated as failure:
                installation.helm_failure = str(failure)
                say(f"{name} did not converge")

    def probe(installation: Installation) -> None:
        try:
            installation.probe(limits.react if installation.helm_failure else limits.timer, warm_up=True)
        except Violated as failure:
            installation.health_error = str(failure)

    threads = ThreadPoolExecutor(len(installations))
    try:
        environment.load([])
        for name, item in environment.installations.items():
            if item.release:
                environment.load([item])
                earlier = [chart for other, chart in charts.items() if other in item.chart.after or not is_tuned]
                charts[name] = threads.submit(install, item, earlier)
        for chart in charts.values():
            chart.result()
        if charts:
            target.notice_new_kinds()
        with step("waiting for the GPUs, and for a probe pod of each scheduler"):
            _await_gpus(environment)
            list(threads.map(probe, installations))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    if any(item.helm_failure or item.health_error for item in installations) and (cause := outage()):
        raise HarnessError(f"{cause} while the stack was installed")
    for name in charts:
        assumptions.require_met(environment.installations[name])


def _unfit_node(installation: Installation, target: LocalTarget) -> str:
    component, version = installation.chart, installation.info.version
    node = installation.cluster.pools[component.pool][0]  # they all have the same kernel
    for path, reason in component.host_paths(version).items():
        if target.lacks(node, path):
            return f"{component.name} {version} cannot run here: it mounts {path}, which node {node} lacks; {reason}"
    return ""


def _await_gpus(environment: Environment) -> None:
    """Waits for the nodes' GPUs. If they never appear, the readiness checks report it."""
    cluster = environment.cluster
    fitted = {objects.name(node): hardware for node in cluster.nodes() if (hardware := hardware_of(node))}
    awaited = {name for name, hardware in fitted.items() if hardware.cards}
    for installation in environment.installations.values():
        agent, provides = installation.component.node_agent, isinstance(installation.component, Operands)
        own = {name for name, hardware in fitted.items() if agent and hardware.plugin == agent.plugin}
        if provides and (installation.helm_failure or installation.component.is_up(cluster).look().final):
            for name in own:  # the other components' cases still run, on nodes that bring their own device plugin
                notes = {HARDWARE: replace(fitted[name], plugin=NODE_IMAGE).to_json()}
                cluster.api.patch(NODE.new(name), {"metadata": {"annotations": notes}})
        elif provides or installation.helm_failure:
            with contextlib.suppress(Violated):
                installation.await_gpus()
            awaited -= own

    def silent() -> list[str]:
        nodes = [node for node in cluster.nodes() if objects.name(node) in awaited]
        return [objects.name(node) for node in nodes if not registry.devices().offer(node).gpus]

    with contextlib.suppress(Violated):
        eventually(no_errors("the nodes advertise GPUs", cluster.cache, silent), cluster.limits.timer)


def _shape(settings: Settings) -> str:
    parts = (settings.pool.model_dump_json(), settings.kind.model_dump_json(), settings.kubernetes or "")
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _contents(environment: Environment) -> dict[str, str]:
    """Identifies each release with its values, without storing them: they may hold secrets."""
    parts = {
        name: (item.info.version, item.info.digest, item.values.digest, item.configuration)
        for name, item in environment.installations.items()
    }
    return {name: hashlib.sha256(repr(part).encode()).hexdigest() for name, part in parts.items()}


def _take_over(kind: type[LocalTarget], settings: Settings, plan: Plan) -> Environment | None:
    """Returns a kept cluster that has everything in the plan, and that no other run is using."""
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
        environment = _environment(folder, folder.target(settings), settings, plan)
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
        return replace(environment, close=functools.partial(_hand_back, environment.cluster, folder))
    return None


def _hand_back(cluster: Cluster, folder: ClusterFolder) -> None:
    try:
        for kind in (NAMESPACE, PRIORITY_CLASS):
            for obj in cluster.api.items(kind, labelSelector=RUN):
                cluster.api.delete(obj)
    finally:
        cluster.cache.close()
        folder.release()
