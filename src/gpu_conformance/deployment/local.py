"""Brings up a local cluster with the stack, or takes over the one that `gpu-conformance up` keeps."""

import contextlib
import functools
import hashlib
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
from gpu_conformance.deployment.installation import Installation, describe_release
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.errors import BadInput, HarnessError
from gpu_conformance.fakenode.inventory import HARDWARE, NODE_IMAGE, hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NAMESPACE, NODE, PRIORITY_CLASS, Obj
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
        _require_version(settings.kubernetes, environment.installations[STOCK].info.version)
        fake_nodes.equip(environment.cluster.api, names, settings.pool, plan.releases)
        for name, shape in zip(folder.record["stand_ins"], stand_ins, strict=False):
            fake_nodes.fit(environment.cluster.api, name, shape)
        _install(environment, target)
        close = undo.pop_all().close
    if not keep:
        return replace(environment, close=close)
    failures = {name: each.helm_failure for name, each in environment.installations.items()}
    folder.save(kept=True, shape=_shape(settings), contents=_contents(environment), helm_failures=failures)
    return replace(environment, close=lambda: _hand_back(environment.cluster, folder))


def join(path: Path, settings: Settings, plan: Plan, errors: dict[str, list[str]]) -> Environment:
    """A cluster that another process of this run holds. `errors` has each `helm_failure` and `health_error`."""
    folder = ClusterFolder(path)
    folder.read()
    environment = _environment(folder, folder.target(settings), settings, plan)
    for name, each in environment.installations.items():
        each.helm_failure, each.health_error = errors[name]
        each.read_config()
    return environment


def _require_version(named: str | None, running: str) -> None:
    if named and not is_release_of(named, running):
        raise BadInput(f"kubernetes {named} was asked for, and `kind.node_image` holds {running}")


def _environment(folder: ClusterFolder, target: LocalTarget, settings: Settings, plan: Plan) -> Environment:
    kubeconfig = folder.path / "kubeconfig"
    api = connect(kubeconfig)
    pools = {pool: tuple(names) for pool, names in folder.record["pools"].items()}
    tolerations: tuple[Obj, ...] = (
        {"key": NVIDIA, "operator": "Exists", "effect": "NoSchedule"},
        *settings.pool.tolerations,
    )
    cluster = Cluster(
        api,
        Cache(api, settings.limits),
        kubeconfig,
        target.abilities,
        secrets.token_hex(3),
        pools,
        node_image.REFERENCE,
        tolerations,
    )
    stock = ComponentInfo(api.call("GET", "/version")["gitVersion"], "cluster", simulated=target.simulated)
    installations = {STOCK: Installation(registry.adapters()[STOCK](), cluster, stock)}

    def planned(name: str, release: Release) -> Installation:
        component = registry.charts()[name]()
        info = describe_release(component, release)
        info = replace(info, simulated=(*target.simulated, *info.simulated))
        return Installation(component, cluster, info, release, plan.values[name], plan.configurations[name])

    installations |= {name: planned(name, release) for name, release in plan.releases.items()}
    api_health = ApiHealth(cluster.cache, functools.partial(target.restarts, cluster.cache))
    environment = Environment(target, cluster, installations, api_health, cluster.cache.close, plan.absent)
    environment.on_demand = {name: planned(name, release) for name, release in plan.controllers.items()}
    supply = assumptions.ImageSupply(settings, target.architecture(), environment.load)
    for each in (installations | environment.on_demand).values():
        each.supply_images = supply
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
    # With other values, a webhook that is still starting may refuse the pods of another chart.
    is_tuned = all(not each.values.files and each.configuration != CHART for each in environment.installations.values())

    def install(each: Installation, earlier: list[Future[None]]) -> None:
        for chart in earlier:
            chart.result()
        if unfit := _unfit_node(each, target):
            each.helm_failure = unfit
            say(unfit)
            return
        with step(f"installing {each.component.name} {each.info.version} ({each.info.source})"):
            try:
                each.install()
            except Violated as failure:
                each.helm_failure = str(failure)
                say(f"{each.component.name} did not converge")

    def probe(each: Installation) -> None:
        try:
            each.probe(limits.react if each.helm_failure else limits.timer, warm_up=True)
        except Violated as failure:
            each.health_error = str(failure)

    threads = ThreadPoolExecutor(len(environment.installations))
    try:
        environment.load([])
        for name, each in environment.installations.items():
            if each.release:
                environment.load([each])
                earlier = [chart for other, chart in charts.items() if other in each.chart.after or not is_tuned]
                charts[name] = threads.submit(install, each, earlier)
        for chart in charts.values():
            chart.result()
        if charts:
            target.notice_new_kinds()
        with step("waiting for the GPUs, and for a probe pod of each scheduler"):
            _await_gpus(environment)
            list(threads.map(probe, environment.installations.values()))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    if any(each.helm_failure or each.health_error for each in environment.installations.values()) and (
        cause := outage()
    ):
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
    """GPUs that never appear are for the readiness checks to report."""
    cluster = environment.cluster
    fitted = {objects.name(node): hardware for node in cluster.nodes() if (hardware := hardware_of(node))}
    awaited = {name for name, hardware in fitted.items() if hardware.cards}
    for each in environment.installations.values():
        agent, provides = each.component.node_agent, isinstance(each.component, Operands)
        own = {name for name, hardware in fitted.items() if agent and hardware.plugin == agent.plugin}
        if provides and (each.helm_failure or each.component.is_up(cluster).look().final):
            for name in own:  # the other components' cases still run, on nodes that bring their own device plugin
                notes = {HARDWARE: replace(fitted[name], plugin=NODE_IMAGE).to_json()}
                cluster.api.patch(NODE.new(name), {"metadata": {"annotations": notes}})
        elif provides or each.helm_failure:
            with contextlib.suppress(Violated):
                each.await_gpus()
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
    return {
        name: hashlib.sha256(
            repr((each.info.version, each.info.digest, each.values.digest, each.configuration)).encode()
        ).hexdigest()
        for name, each in environment.installations.items()
    }


def _take_over(kind: type[LocalTarget], settings: Settings, plan: Plan) -> Environment | None:
    """A kept cluster that holds everything in the plan, and that no other run is using."""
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
        if (
            folder.record["shape"] != _shape(settings)
            or not _contents(environment).items() <= folder.record["contents"].items()
        ):
            say(f"not using the kept cluster {folder.path.name}: its stack or its settings differ")
            environment.cluster.cache.close()
            folder.release()
            continue
        say(f"using the kept cluster {folder.path.name}")
        for name, each in environment.installations.items():
            each.helm_failure = each.health_error = folder.record["helm_failures"][name]
            each.read_config()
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
