"""Sabotages of Karpenter."""

from gpu_conformance.components.karpenter.adapter import NODE_POOL, Karpenter
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from proof.sabotage import altering, altering_pods


@altering(NODE_POOL.name, what="the pool buys no GPUs")
def buys_nothing(pool: Obj) -> None:
    pool["spec"]["limits"] = {NVIDIA: 0}


@altering(NODE_POOL.name, what="the pool's limit is ignored")
def limit_ignored(pool: Obj) -> None:
    pool["spec"].pop("limits", None)


@altering(NODE_POOL.name, what="the pool never consolidates")
def keeps_nodes(pool: Obj) -> None:
    pool["spec"]["disruption"]["consolidateAfter"] = "Never"


@altering_pods("the mark against disruption is ignored")
def mark_ignored(pod: Obj) -> None:
    notes = objects.annotations(pod)
    pod["metadata"]["annotations"] = {key: text for key, text in notes.items() if key not in Karpenter.do_not_disrupt}
