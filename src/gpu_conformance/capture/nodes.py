"""The shapes of a cluster's GPU nodes, as `pool.nodes` takes them."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

from gpu_conformance.devices.whole import COUNT_LABEL, MEMORY_LABEL, NVIDIA, PRODUCT_LABEL
from gpu_conformance.fakenode.inventory import own_taints
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import HOSTNAME, INSTANCE_TYPE, Obj
from gpu_conformance.model import instance_types

MAX_GPUS = 64
_TOPOLOGY_LABELS = ("topology.kubernetes.io/zone", "topology.kubernetes.io/region")
_USUAL_LABELS = (PRODUCT_LABEL, MEMORY_LABEL, INSTANCE_TYPE, *_TOPOLOGY_LABELS)
_PLATFORM_LABEL = re.compile(
    r"([\w.-]+\.)?(kubernetes\.io|k8s\.io|nvidia\.com|k8s\.aws|amazonaws\.com|karpenter\.sh|eksctl\.io|aws\.com)/.*"
)
"""These labels differ from node to node, so they are kept only if a queue or a job names them."""
_TEMPORARY_TAINTS = ("node.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOf", "karpenter.sh/")
_BUILT_IN = ("cpu", "memory", "pods", NVIDIA)


def shapes(nodes: Sequence[Obj], named: Collection[str], max_nodes: int) -> tuple[list[Obj], float, list[str]]:
    """Returns the local nodes, their share of the cluster's GPUs, and notes on what was left out or scaled down."""
    own = sorted((node for node in nodes if objects.allocatable(node, NVIDIA)), key=objects.name)
    counts = Counter(json.dumps(_shape(node, named)) for node in own)
    notes = [f"nodes that offer no {NVIDIA}: {len(nodes) - len(own)}"] if len(own) < len(nodes) else []
    notes.append("the platform's own node labels, unless a queue or a job names them")
    if HOSTNAME in named:
        notes.append(f"{HOSTNAME}: the local nodes have other names")
    kept: Counter[str] = Counter()
    for _ in range(min(max_nodes, len(own))):  # one of each shape first, and then in proportion
        kept[max(counts, key=lambda shape: (not kept[shape], counts[shape] / (kept[shape] + 1)))] += 1
    found = [node for shape in counts for node in [json.loads(shape)] * kept[shape]]
    share = sum(node["gpus"] for node in found) / sum(objects.allocatable(node, NVIDIA) for node in own) if own else 1
    if share < 1:
        notes.append(
            f"{len(own)} GPU nodes are scaled down to {len(found)}, of {len(+kept)} of their {len(counts)} shapes, "
            f"and every quota to {share:.1%}"
        )
    return found, share, notes


def _shape(node: Obj, named: Collection[str]) -> Obj:
    def is_kept(key: str) -> bool:
        is_ours = key in (HOSTNAME, COUNT_LABEL) or key.startswith("gpu-conformance.io/")
        return not is_ours and (key in named or key in _USUAL_LABELS or not _PLATFORM_LABEL.fullmatch(key))

    offered = objects.dig(node, "status", "allocatable", default={})
    taints = [
        {key: taint[key] for key in ("key", "value", "effect") if taint.get(key)}
        for taint in own_taints(node)
        if not taint["key"].startswith(_TEMPORARY_TAINTS)
    ]
    instance_type = objects.labels(node).get(INSTANCE_TYPE, "")
    described = instance_types.node_of(instance_type) or {}
    # The instance type gives defaults, and a node may have been launched without its EFA adapters.
    resources = dict.fromkeys(described.get("resources", ()), "0") | {
        key: offered[key]
        for key in sorted(offered)
        if key not in _BUILT_IN and (key in named or key in described.get("resources", ()))
    }
    shape = {
        "instance_type": described and instance_type,
        "gpus": min(objects.allocatable(node, NVIDIA), MAX_GPUS),
        "cpu": offered.get("cpu"),
        "memory": f"{math.floor(objects.allocatable(node, 'memory') / 2**30)}Gi",
        "resources": resources,
        "labels": {key: value for key, value in sorted(objects.labels(node).items()) if is_kept(key)},
        "taints": taints,
    }
    return {key: value for key, value in shape.items() if value}
