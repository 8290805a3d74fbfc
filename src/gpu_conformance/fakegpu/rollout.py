"""Turns the worker nodes of a local cluster into fake GPU nodes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gpu_conformance.cluster.api import Api
from gpu_conformance.cluster.kinds import NODE
from gpu_conformance.cluster.objects import GPU
from gpu_conformance.fakegpu.inventory import HARDWARE, Hardware
from gpu_conformance.settings import FakeNode, PoolSettings

POOL = "gpu-conformance.io/pool"
"""A label: `whole` for nodes whose GPUs any scheduler may hand out, `hami` for HAMi's."""


def planned_nodes(pool: PoolSettings, stack: Collection[str]) -> list[tuple[str, FakeNode]]:
    """Each node's pool and shape."""
    return [("whole", node) for node in pool.nodes] + [("hami", node) for node in pool.hami_nodes if "hami" in stack]


def equip(api: Api, names: Sequence[str], pool: PoolSettings, stack: Collection[str]) -> None:
    for name, (group, shape) in zip(names, planned_nodes(pool, stack), strict=True):
        hardware = Hardware.of_profile(name, shape.profile, shape.gpus)
        hardware = replace(
            hardware,
            plugin="hami" if group == "hami" else "gpu-operator" if "gpu-operator" in stack else "node-image",
            fabric=shape.fabric or hardware.fabric,
            failing_validation=shape.failing_validation,
        )
        # MIG is not simulated. On HAMi's nodes, two device plugins would claim the same resource.
        labels = {POOL: group, "nvidia.com/gpu.deploy.mig-manager": "false"}
        if group == "hami":
            labels |= {"gpu": "on", "nvidia.com/gpu.deploy.operands": "false"}
        # The usual taint of a GPU node keeps the stack's own pods on the system node.
        taints = [{"key": GPU, "value": group, "effect": "NoSchedule"}, *(each.model_dump() for each in shape.taints)]
        metadata = {"labels": labels, "annotations": {HARDWARE: hardware.to_json()}}
        api.patch(NODE.new(name), {"metadata": metadata, "spec": {"taints": taints}})
