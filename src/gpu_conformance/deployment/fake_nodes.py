"""Turns the worker nodes of a local cluster into fake GPU nodes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gpu_conformance.adapter import registry
from gpu_conformance.devices.whole import MEMORY_LABEL, NVIDIA, PRODUCT_LABEL
from gpu_conformance.fakenode.inventory import ADDED_TAINT, HARDWARE, NODE_IMAGE, POOL, Hardware
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.settings import FakeNode, PoolSettings

_RARE_RESOURCE = {"rdma/hca": "4"}  # only the second node has it, unless the settings describe that node


def pools_of(stack: Collection[str]) -> list[str]:
    return list(dict.fromkeys([COMMON_POOL, *(registry.adapters()[name].pool for name in stack)]))


def planned_nodes(settings: PoolSettings, stack: Collection[str]) -> list[tuple[str, FakeNode]]:
    return [(pool, node) for pool in pools_of(stack) for node in settings.nodes_of(pool)]


def equip(api: Api, names: Sequence[str], settings: PoolSettings, stack: Collection[str]) -> None:
    adapters = [registry.adapters()[name] for name in stack]
    plugins = {kind.pool: agent.plugin for kind in adapters if (agent := kind.node_agent) and agent.plugin_part}
    for index, (name, (pool, shape)) in enumerate(zip(names, planned_nodes(settings, stack), strict=True)):
        shape = FakeNode(resources=_RARE_RESOURCE) if index == 1 and shape == FakeNode() else shape
        fit(api, name, shape, pool, plugins.get(pool, NODE_IMAGE))


def fit(api: Api, name: str, shape: FakeNode, pool: str = COMMON_POOL, plugin: str = NODE_IMAGE) -> None:
    hardware = Hardware.of_profile(name, shape.profile, shape.gpus)
    resources = {key: size for key, size in (("cpu", shape.cpu), ("memory", shape.memory)) if size} | shape.resources
    memory = shape.labels.get(MEMORY_LABEL, "")
    hardware = replace(
        hardware,
        plugin=plugin,
        fabric=shape.fabric or hardware.fabric,
        failing_validation=shape.failing_validation,
        # The node's agents write the labels about its GPUs, and would overwrite those from the settings.
        product=shape.labels.get(PRODUCT_LABEL) or hardware.product,
        memory=int(memory) if memory.isdigit() else hardware.memory,
        resources=tuple(resources.items()),
        labels=tuple((key, text) for key, text in shape.labels.items() if key.startswith("nvidia.com/")),
    )
    labels = {**shape.labels, POOL: pool, **registry.node_agents().first_labels(hardware)}
    notes, taints = {HARDWARE: hardware.to_json()}, [taint.model_dump() for taint in shape.taints]
    if not any((taint.key, taint.effect) == (NVIDIA, "NoSchedule") for taint in shape.taints):
        # The usual taint of a GPU node keeps the stack's own pods on the system node.
        taints.insert(0, {"key": NVIDIA, "value": pool, "effect": "NoSchedule"})
        notes[ADDED_TAINT] = NVIDIA
    api.patch(NODE.new(name), {"metadata": {"labels": labels, "annotations": notes}, "spec": {"taints": taints}})
