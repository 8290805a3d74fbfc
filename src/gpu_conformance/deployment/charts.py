"""Installs components in a local cluster, and waits until they work."""

import contextlib
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.chart import CHART, Operands
from gpu_conformance.deployment import assumptions
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.errors import HarnessError
from gpu_conformance.fakenode.inventory import HARDWARE, NODE_IMAGE, hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model.violations import Violated
from gpu_conformance.progress import say, step
from gpu_conformance.settings import STOCK
from gpu_conformance.targets.base import Target


def install(environment: Environment, names: Collection[str], *, is_first: bool = False) -> None:
    """Installs those of `names` that the cluster lacks, side by side. One that fails stops no other.

    No case may run meanwhile: a webhook that is still starting could refuse its pods. The first call for a cluster
    also probes the stock scheduler.
    """
    wanted = [name for name in environment.on_demand if name in names and name not in registry.controllers()]
    if not wanted and not is_first:
        return
    new = environment.take_on(wanted)
    outage, limits = environment.api_health.outage_since_now(), environment.cluster.limits
    # With other values, a webhook that is still starting may refuse the pods of another chart.
    is_tuned = all(not item.values.files and item.configuration != CHART for item in new)
    probed = [*new, environment.installations[STOCK]] if is_first else new

    def probe(installation: Installation) -> None:
        try:
            installation.probe(limits.react if installation.helm_failure else limits.timer, warm_up=True)
        except Violated as failure:
            installation.health_error = str(failure)

    environment.load(new)
    charts: dict[str, Future[None]] = {}
    threads = ThreadPoolExecutor(len(new) + 1)
    try:
        for item in new:
            earlier = [chart for other, chart in charts.items() if other in item.chart.after or not is_tuned]
            charts[item.component.name] = threads.submit(_run_helm, item, environment.target, earlier)
        for chart in charts.values():
            chart.result()
        # No case deletes an operator's objects before the garbage collector has found their kinds by itself.
        if any(item.chart.api_groups and not isinstance(item.component, Operands) for item in new):
            environment.target.notice_new_kinds()
        with step("waiting for the GPUs, and for a probe pod of each scheduler"):
            _await_gpus(environment, new)
            list(threads.map(probe, probed))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    if any(item.helm_failure or item.health_error for item in probed) and (cause := outage()):
        raise HarnessError(f"{cause} while the stack was installed")
    for item in new:
        assumptions.require_met(item)


def _run_helm(installation: Installation, target: Target, earlier: list[Future[None]]) -> None:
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


def _unfit_node(installation: Installation, target: Target) -> str:
    component, version = installation.chart, installation.info.version
    node = installation.cluster.pools[component.pool][0]  # they all have the same kernel
    for path, reason in component.host_paths(version).items():
        if target.lacks(node, path):
            return f"{component.name} {version} cannot run here: it mounts {path}, which node {node} lacks; {reason}"
    return ""


def _await_gpus(environment: Environment, new: list[Installation]) -> None:
    """Waits for the nodes' GPUs. If they never appear, the readiness checks report it."""
    cluster = environment.cluster
    fitted = {objects.name(node): hardware for node in cluster.nodes() if (hardware := hardware_of(node))}
    awaited = {name for name, hardware in fitted.items() if hardware.cards}
    for name, adapter in registry.adapters().items():
        agent, provides = adapter.node_agent, issubclass(adapter, Operands)
        own = {node for node, hardware in fitted.items() if agent and hardware.plugin == agent.plugin}
        installation = next((item for item in new if item.component.name == name), None)
        if provides and (name in environment.absent or (installation and _has_failed(installation))):
            for node in own:  # the other components' cases still run, on nodes that bring their own device plugin
                notes = {HARDWARE: replace(fitted[node], plugin=NODE_IMAGE).to_json()}
                cluster.api.patch(NODE.new(node), {"metadata": {"annotations": notes}})
        elif not installation:
            awaited -= own if agent and agent.plugin_part else set()
        elif provides or installation.helm_failure:
            with contextlib.suppress(Violated):
                installation.await_gpus()
            awaited -= own

    def silent() -> list[str]:
        nodes = [node for node in cluster.nodes() if objects.name(node) in awaited]
        return [objects.name(node) for node in nodes if not registry.devices().offer(node).gpus]

    with contextlib.suppress(Violated):
        eventually(no_errors("the nodes advertise GPUs", cluster.cache, silent), cluster.limits.timer)


def _has_failed(installation: Installation) -> bool:
    return bool(installation.helm_failure) or installation.component.is_up(installation.cluster).look().final
