"""Which nodes of an existing cluster the probes leave out, and why."""

from collections import defaultdict
from collections.abc import Mapping

from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.progress import say
from gpu_conformance.report.overview import plural
from gpu_conformance.targets.existing.nodes import NOT_MATCHED, NOT_NAMED, GpuNode

ByNode = dict[str, NodeResult]


def left_out(surveyed: list[GpuNode], obstacle: str) -> ByNode:
    """For the whole run. Whether a node is busy or fit is asked again before its wave."""
    found = {}
    for node in surveyed:
        if node.unusable in (NOT_MATCHED, NOT_NAMED):
            found[node.name] = NodeResult(node.name, "skipped", node.unusable, coverage="not selected")
        elif node.scheme or node.pool != COMMON_POOL:
            reason = f"it hands its cards out through {node.scheme or node.pool}, and probes need them whole"
            found[node.name] = NodeResult(node.name, "skipped", reason, coverage="split")
        elif obstacle:
            found[node.name] = NodeResult(node.name, "skipped", obstacle, coverage="not reached")
    return found


def print_plan(surveyed: list[GpuNode], out: Mapping[str, NodeResult], budget: int, *, in_full: bool) -> None:
    groups = defaultdict(list)
    for node in surveyed:
        too_large = "its probe would exceed pool.gpu_budget" * (node.cards > budget)
        reason = out[node.name].message if node.name in out else node.unusable or too_large
        groups["other pods hold GPUs there" if reason.endswith("holds GPUs there") else reason].append(node.name)
    for reason, names in sorted(groups.items()):
        what = f"not be probed ({reason})" if reason else f"be probed, in waves of at most {budget} GPUs"
        say(f"plan: {plural(len(names), 'node')} will {what}" + f": {' '.join(names)}" * in_full)
