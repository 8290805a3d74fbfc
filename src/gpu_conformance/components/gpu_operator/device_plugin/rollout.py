"""Has gpu-operator roll the real agents out to a few nodes, and the simulated ones back to all."""

import hashlib
from collections.abc import Collection

from gpu_conformance.adapter.agents import Provider
from gpu_conformance.components.gpu_operator.agent import DEPLOY, DEVICE_PLUGIN, FEATURE_DISCOVERY, part_of
from gpu_conformance.components.gpu_operator.policy import OPERANDS
from gpu_conformance.errors import NotEnabled
from gpu_conformance.fakenode.node_agents import REAL_AGENT, runs_real_agent
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import DAEMON_SET, LEASE, POD, Obj
from gpu_conformance.kube.waits import eventually, no_errors, step
from gpu_conformance.model.work import COMMON_POOL

NAMESPACE = "gpu-operator"
REPOSITORY = "nvcr.io/nvidia/k8s-device-plugin"
CONFIG_LABEL = "nvidia.com/device-plugin.config"
PARTS = (DEVICE_PLUGIN, FEATURE_DISCOVERY)
_SECTIONS = [OPERANDS[part][0] for part in PARTS]
_SWITCHES = [DEPLOY + OPERANDS[part][1] for part in PARTS]
_PAUSED = "paused-for-real-agents"
"""Any value other than `true` keeps an operand off a node. MIG manager pauses them in the same way."""
_OF_THE_RUNTIME = ("DEVICE_LIST_STRATEGY", "DEVICE_ID_STRATEGY", "NVIDIA_DRIVER_ROOT", "USE_NODE_FEATURE_API")
"""Variables whose other values need the real container toolkit, or the real NFD."""


def turned_off(values: Obj) -> list[str]:
    return [section for section in _SECTIONS if objects.dig(values, section, "enabled") is False]


def values_for(provider: Provider, version: str, more: Obj) -> Obj:
    """Returns the operator's Helm values for real agents. Their pods carry a mark that differs with the values."""
    if off := turned_off(provider.given_values):
        raise NotEnabled(f"gpu-operator's {off[0]} is off; set {off[0]}.enabled: true")
    repository, _, image = REPOSITORY.rpartition("/")
    mark = {"name": REAL_AGENT, "value": hashlib.sha256(repr([version, more]).encode()).hexdigest()[:12]}
    values = {}
    for section in _SECTIONS:
        given = objects.maps(provider.given_values, section, "env")
        env = [variable for variable in given if variable.get("name") not in _OF_THE_RUNTIME]
        values[section] = {"repository": repository, "image": image, "version": version, "env": [*env, mark]}
        values[section]["imagePullPolicy"] = "IfNotPresent"
    return merged(values, more)


def apply(provider: Provider, values: Obj, nodes: Collection[str]) -> bool:
    """Changes the operator's DaemonSets, and pauses them on all other nodes. Returns whether they had to change."""
    cluster, mark = provider.cluster, values[_SECTIONS[0]]["env"][-1]["value"]
    _pause_except(cluster, nodes)
    if _marks(cluster) == {mark}:
        return False
    with step("roll the real node agents out"):
        _install(provider, values)
        _await_marks(cluster, mark)
    return True


def undo(provider: Provider) -> None:
    cluster = provider.cluster
    with step("bring the simulated node agents back"):
        _install(provider, {})
        _await_marks(cluster, "")
        delete(cluster, [pod for pod in cluster.cache.items(POD, NAMESPACE) if runs_real_agent(pod)])
        _pause_except(cluster, cluster.pools[COMMON_POOL])
        provider.await_gpus()


def is_under_way(cluster: Cluster) -> bool:
    return any(_marks(cluster)) or any(_PAUSED in objects.labels(node).values() for node in cluster.gpu_nodes())


def pods_on(cluster: Cluster, node: str) -> dict[str, Obj]:
    """Returns the pod of each agent, if it is of the latest rollout."""
    pods, marks = cluster.cache.lookup(POD, objects.node_of, node), _marks(cluster) - {""}
    current = [pod for pod in pods if runs_real_agent(pod) in marks and not objects.is_deleting(pod)]
    return {part: pod for pod in current if (part := part_of(pod)) and part in PARTS}


def operator_pods(cluster: Cluster) -> list[Obj]:
    return [pod for pod in cluster.cache.items(POD, NAMESPACE) if objects.labels(pod).get("app") == "gpu-operator"]


def restart(cluster: Cluster, node: str) -> None:
    delete(cluster, [pod for pod in cluster.cache.lookup(POD, objects.node_of, node) if part_of(pod) in PARTS])


def delete(cluster: Cluster, pods: list[Obj]) -> None:
    """config-manager ignores SIGTERM, so the grace period is short."""
    for pod in pods:
        cluster.api.delete(pod, grace_seconds=1)

    def left() -> list[str]:
        return [objects.title(pod) for pod in pods if cluster.cache.get(POD, objects.name(pod), NAMESPACE)]

    eventually(no_errors("the agents' old pods have gone", cluster.cache, left), cluster.limits.timer)


def _install(provider: Provider, values: Obj) -> None:
    """The operator keeps its lease when it exits, so its successor would wait 15 s for that to expire."""
    provider.install(values)
    cluster = provider.cluster

    def stopping() -> list[str]:
        return [objects.title(pod) for pod in operator_pods(cluster) if objects.is_deleting(pod)]

    eventually(no_errors("the operator's old pod has gone", cluster.cache, stopping), cluster.limits.timer)
    alive = {*map(objects.name, operator_pods(cluster))}
    for lease in cluster.api.items(LEASE, NAMESPACE):
        if objects.text(lease, "spec", "holderIdentity").partition("_")[0] not in alive:
            cluster.api.delete(lease)


def _marks(cluster: Cluster) -> set[str]:
    templates = [daemon_set["spec"]["template"] for daemon_set in cluster.cache.items(DAEMON_SET, NAMESPACE)]
    return {runs_real_agent(template) for template in templates if part_of(template) in PARTS}


def _await_marks(cluster: Cluster, mark: str) -> None:
    """Until the DaemonSet controller has seen the change, it would replace a pod with one of the old template."""

    def errors() -> list[str]:
        own = [it for it in cluster.cache.items(DAEMON_SET, NAMESPACE) if part_of(it["spec"]["template"]) in PARTS]
        return [
            f"{objects.title(it)} has not changed"
            for it in own
            if runs_real_agent(it["spec"]["template"]) != mark
            or objects.dig(it, "status", "observedGeneration") != it["metadata"]["generation"]
        ]

    changed = no_errors("gpu-operator has changed the agents' DaemonSets", cluster.cache, errors)
    eventually(changed, cluster.limits.timer)


def _pause_except(cluster: Cluster, nodes: Collection[str]) -> None:
    for node in cluster.gpu_nodes(COMMON_POOL):
        old, new = (_PAUSED, "true") if objects.name(node) in nodes else ("true", _PAUSED)
        if labels := {key: new for key in _SWITCHES if objects.labels(node).get(key) == old}:
            cluster.api.patch(node, {"metadata": {"labels": labels}})
