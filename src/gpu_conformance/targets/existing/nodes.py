"""The cluster's GPU nodes, and the choice of those that the run may use."""

import itertools
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gpu_conformance.adapter import registry
from gpu_conformance.devices import dra
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import scheme_of
from gpu_conformance.devices.whole import COUNT_LABEL, NVIDIA, PRESENT_LABEL, WHOLE
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import INSTANCE_TYPE, Obj
from gpu_conformance.layout import MANIFESTS
from gpu_conformance.model.instance_types import gpus_of
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.rules.hardware.nodes import why_closed, why_unfit

NOT_MATCHED, NOT_NAMED = "it does not match pool.selector", "--nodes does not name it"
_GPU_LABELS = (PRESENT_LABEL, "feature.node.kubernetes.io/pci-10de.present")


@dataclass(frozen=True)
class GpuNode:
    name: str
    pool: str
    cards: int
    taints: tuple[Obj, ...]
    unusable: str  # why test pods may not use the node, if they may not
    scheme: str = ""  # empty for whole NVIDIA cards
    is_on_trial: bool = False
    """It is cordoned or tainted, and `--nodes` names it. It is probed, and gets no other test pod."""


def resource_slices(api: Api) -> list[Obj]:
    try:
        return api.items(dra.RESOURCE_SLICE)
    except ApiError as error:
        if error.status != 403:
            raise
        role = MANIFESTS / "rbac" / "read-only.yaml"
        raise Unavailable(f"you lack the permission to list resourceslices.resource.k8s.io. It is in {role}") from None


def other_schemes(slices: list[Obj], nodes: list[Obj], known: Collection[Scheme]) -> dict[str, tuple[Scheme, int]]:
    """Returns the scheme and the number of devices of each node whose scheme is not `whole`."""
    claimable = dra.cards_by_node(slices)
    found: dict[str, tuple[Scheme, int]] = {}
    for node in nodes:
        if (scheme := scheme_of(node, known)) and scheme is not WHOLE:
            found[objects.name(node)] = scheme, scheme.offer(node).gpus
        elif not scheme and (cards := claimable[objects.name(node)]):
            found[objects.name(node)] = dra.DRA, cards
    return found


def gpu_nodes(
    nodes: list[Obj],
    pods: list[Obj],
    selector: Mapping[str, str],
    schemes: Mapping[str, tuple[Scheme, int]],
    named: Collection[str] = (),
    tolerated: Collection[Obj] = (),
) -> list[GpuNode]:
    """Returns the nodes that advertise GPUs, and those whose labels or instance type say that they should."""
    busy = {objects.node_of(pod): objects.title(pod) for pod in pods if registry.devices().uses_gpus(pod)}
    adapters = registry.adapters().values()
    own_pools = {adapter.pool: adapter.devices for adapter in adapters if adapter.pool != COMMON_POOL}
    found = []
    for node in nodes:
        name, labels = objects.name(node), objects.labels(node)
        pool = next((pool for pool, scheme in own_pools.items() if scheme.offer(node).cards is not None), COMMON_POOL)
        cards, scheme = own_pools.get(pool, WHOLE).offer(node).gpus, ""
        if pool == COMMON_POOL and name in schemes:
            scheme, cards = schemes[name][0].name, min(schemes[name][1], _physical_cards(labels))
        if not (cards or gpus_of(labels.get(INSTANCE_TYPE, "")) or "true" in map(labels.get, _GPU_LABELS)):
            continue
        taints = tuple(objects.untolerated(node, []))
        reasons = {
            NOT_MATCHED: not selector.items() <= labels.items(),
            NOT_NAMED: named and name not in named,
            "it advertises no GPUs": not cards,
            why_unfit(node): why_unfit(node),
            f"{busy.get(name)} holds GPUs there": name in busy,
            (closed := why_closed(node, tolerated)): closed,
        }
        unusable = next((reason for reason, applies in reasons.items() if applies), "")
        is_on_trial = name in named and bool(closed) and unusable == closed
        found.append(GpuNode(name, pool, cards, taints, unusable, scheme, is_on_trial))
    return found


def _physical_cards(labels: Mapping[str, str]) -> int:
    """Returns the node's number of cards, if known. The GPU budget counts cards, not MIG instances or time slices."""
    labelled = labels.get(COUNT_LABEL, "")
    return gpus_of(labels.get(INSTANCE_TYPE, "")) or (int(labelled) if labelled.isdecimal() else 0) or sys.maxsize


def within_budget(nodes: list[GpuNode], budget: int, pools: Collection[str]) -> list[GpuNode]:
    """Chooses whole nodes within the GPU budget, from each pool and scheme in turn, the largest first."""
    free = sorted((node for node in nodes if not node.unusable), key=lambda node: (-node.cards, node.name))
    chosen = []
    kinds = sorted({(node.pool, node.scheme) for node in free if node.pool in pools})
    groups = [[node for node in free if (node.pool, node.scheme) == kind] for kind in kinds]
    for node in itertools.chain(*itertools.zip_longest(*groups)):
        if node and node.cards <= budget:
            chosen.append(node)
            budget -= node.cards
    return chosen


def tolerations(schemes: Mapping[str, tuple[Scheme, int]]) -> list[Obj]:
    """A GPU node's usual taint has its resource as the key. Any other taint may mean "keep off"."""
    keys = {NVIDIA, *(scheme.resource for scheme, _ in schemes.values() if "/" in scheme.resource)}
    return [{"key": key, "operator": "Exists"} for key in sorted(keys)]
