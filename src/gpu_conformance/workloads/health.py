"""The health of the nodes' hardware."""

from collections import defaultdict
from xml.etree import ElementTree

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.handle import Ability
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.waits import eventually
from gpu_conformance.errors import Violation
from gpu_conformance.fakegpu import smi
from gpu_conformance.workloads.instance_types import INSTANCE_TYPE
from gpu_conformance.workloads.scheduler import Scheduler
from gpu_conformance.workloads.work import Work

_GROUPS = ("eks.amazonaws.com/nodegroup", INSTANCE_TYPE)
_PENDING = (
    "gpu_reset_status/reset_required",
    "gpu_recovery_action",
    "remapped_rows/remapped_row_pending",
    "remapped_rows/remapped_row_failure",
    "retired_pages/pending_retirement",
)
_SPLIT = ("nvidia.com/gpu.replicas", "nvidia.com/mig.config")


def counted(nodes: list[Obj]) -> list[Obj]:
    """The nodes whose `nvidia.com/gpu` is their number of cards: no time slicing, no MIG."""
    whole = (None, "1", "all-disabled")
    return [
        node
        for node in nodes
        if objects.allocatable(node) and all(objects.labels(node).get(key) in whole for key in _SPLIT)
    ]


def short_nodes(nodes: list[Obj]) -> list[str]:
    """The largest of its kind is the measure, because most nodes can be short at once."""
    kinds: dict[str, dict[str, int]] = defaultdict(dict)
    for node in nodes:
        labels = objects.labels(node)
        kind = " ".join(filter(None, map(labels.get, _GROUPS))) or labels.get("nvidia.com/gpu.product", "GPU")
        kinds[kind][objects.name(node)] = objects.allocatable(node)
    return [
        f"node {name} has {count} GPUs, and other {kind} nodes have {max(counts.values())}"
        for kind, counts in kinds.items()
        for name, count in counts.items()
        if count < max(counts.values())
    ]


def nvidia_smi(scheduler: Scheduler) -> dict[str, ElementTree.Element]:
    """`nvidia-smi -q -x` of each node of the pool, from a pod that has all its GPUs."""
    __tracebackhide__ = True
    pool = scheduler.pool
    if not scheduler.scope.cluster.can(Ability.REAL_KUBELET):
        return {node: ElementTree.fromstring(smi.query_xml(pool.hardware(node))) for node in pool.nodes}
    probes = {
        node: scheduler.submit(Work(gpus=pool.size(node), nodes=(node,), command="nvidia-smi -q -x", exit_code=0))
        for node in pool.nodes
    }
    answers = {}
    for node, probe in probes.items():
        eventually(probe.is_finished)
        printed = probe.log(probe.pods[0]).partition("\n")[2]
        try:
            answers[node] = ElementTree.fromstring(printed)
        except ElementTree.ParseError:
            raise Violation(f"Expected: nvidia-smi works on {node}.\nSeen: {printed[:300]}") from None
    return answers


def fabric_faults(node: str, answer: ElementTree.Element) -> list[str]:
    cards = answer.findall("gpu")
    states = [(card.findtext("fabric/state", "N/A"), card.findtext("fabric/status", "N/A")) for card in cards]
    bad = [each for each in states if each[0] not in ("N/A", "Not Supported") and each != ("Completed", "Success")]
    if not cards:
        return [f"nvidia-smi shows no GPU on node {node}"]
    return (
        [f"the fabric of node {node} is {bad[0][0]!r} (status {bad[0][1]}) on {len(bad)} of {len(cards)} GPUs"]
        if bad
        else []
    )


def disagreements(node: Obj, answer: ElementTree.Element) -> list[str]:
    """Where nvidia-smi and the node's capacity or labels differ. A label that is not there is no disagreement."""
    cards, labels = answer.findall("gpu"), objects.labels(node)
    seen = {
        "nvidia.com/gpu.count": {str(len(cards))},
        "nvidia.com/gpu.product": {card.findtext("product_name", "").replace(" ", "-") for card in cards},
        "nvidia.com/gpu.memory": {card.findtext("fb_memory_usage/total", "").removesuffix(" MiB") for card in cards},
        "nvidia.com/cuda.driver-version.full": {answer.findtext("driver_version", "")},
    }
    faults = [
        f"{key}={labels[key]}, and nvidia-smi says {values}"
        for key, values in seen.items()
        if key in labels and values != {labels[key]}
    ]
    if (capacity := objects.dig(node, "status", "capacity", objects.GPU)) != str(len(cards)):
        faults.append(f"a capacity of {capacity}, and nvidia-smi shows {len(cards)} GPUs")
    return [f"node {objects.name(node)} has {fault}" for fault in faults]


def memory_faults(node: str, answer: ElementTree.Element) -> list[str]:
    """Uncorrected errors since the last reset, and whatever waits for one."""
    faults = []
    for card in answer.findall("gpu"):
        counts = card.findall("ecc_errors/volatile/*") + card.findall("ecc_errors/volatile/double_bit/total")
        errors = [
            each
            for each in counts
            if ("uncorrectable" in each.tag or each.tag == "total") and (each.text or "").isdigit()
        ]
        pending = [
            each
            for path in _PENDING
            if (each := card.find(path)) is not None and each.text in ("Yes", "Reset", "Node Reboot")
        ]
        found = [each for each in errors if int(each.text or 0)] + pending
        faults += [f"GPU {card.get('id')} of node {node} has {each.tag} {each.text}" for each in found]
    return faults
