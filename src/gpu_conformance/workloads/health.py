"""The health of the nodes' hardware."""

from collections import defaultdict
from xml.etree import ElementTree

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.handle import Ability
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.waits import eventually
from gpu_conformance.errors import Violation
from gpu_conformance.fakegpu import smi
from gpu_conformance.workloads.scheduler import Scheduler
from gpu_conformance.workloads.work import Work


def short_nodes(nodes: list[Obj]) -> list[str]:
    """The largest of its kind is the measure, because most nodes can be short at once."""
    kinds: dict[str, dict[str, int]] = defaultdict(dict)
    for node in nodes:
        labels = objects.labels(node)
        kind = labels.get("node.kubernetes.io/instance-type") or labels.get("nvidia.com/gpu.product", "GPU")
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
