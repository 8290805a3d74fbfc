"""The cluster's GPU nodes, and the choice of those that the run may use."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.neighbours import holds_gpus
from gpu_conformance.components import hami
from gpu_conformance.workloads.instance_types import INSTANCE_TYPE, gpus_of

_GPU_LABELS = ("nvidia.com/gpu.present", "feature.node.kubernetes.io/pci-10de.present")
_TROUBLE = (
    "node.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/unregistered",
)
"""Taints that say that a node is unwell or on its way out."""


@dataclass(frozen=True)
class GpuNode:
    name: str
    pool: str
    cards: int
    taints: tuple[Obj, ...]
    unusable: str
    """Why test pods stay off it."""


def gpu_nodes(nodes: list[Obj], pods: list[Obj], selector: Mapping[str, str]) -> list[GpuNode]:
    """Nodes that advertise GPUs, and those that should."""
    busy = {objects.node_of(pod): objects.title(pod) for pod in pods if holds_gpus(pod)}
    found = []
    for node in nodes:
        name, labels = objects.name(node), objects.labels(node)
        is_shared = bool(hami.registered(node))
        cards = hami.Hami().cards(node) if is_shared else objects.allocatable(node)
        if not (cards or gpus_of(labels.get(INSTANCE_TYPE, "")) or "true" in map(labels.get, _GPU_LABELS)):
            continue
        taints = tuple(objects.untolerated(node, []))
        reasons = {
            "it does not match pool.selector": not selector.items() <= labels.items(),
            "it advertises no GPUs": not cards,
            "it is not ready, cordoned or being removed": not objects.is_true(node, "Ready")
            or objects.dig(node, "spec", "unschedulable")
            or any(taint["key"].startswith(_TROUBLE) for taint in taints),
            f"{busy.get(name)} holds GPUs there": name in busy,
        }
        unusable = next((reason for reason, applies in reasons.items() if applies), "")
        found.append(GpuNode(name, "hami" if is_shared else "whole", cards, taints, unusable))
    return found


def within_budget(nodes: list[GpuNode], budget: int, pools: Collection[str]) -> list[GpuNode]:
    """Whole nodes, taken from each pool in turn, the largest first."""
    free = sorted((node for node in nodes if not node.unusable), key=lambda node: (-node.cards, node.name))
    chosen = []
    for node in itertools.chain(
        *itertools.zip_longest(*([each for each in free if each.pool == pool] for pool in sorted(pools)))
    ):
        if node and node.cards <= budget:
            chosen.append(node)
            budget -= node.cards
    return chosen


def tolerations(nodes: list[GpuNode]) -> list[Obj]:
    keys = {(taint["key"], taint["effect"]) for node in nodes for taint in node.taints}
    return [{"key": key, "operator": "Exists", "effect": effect} for key, effect in sorted(keys)]
