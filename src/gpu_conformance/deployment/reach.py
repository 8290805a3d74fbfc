"""Which nodes of an existing cluster the probes leave out, and why."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import ClusterInfo, NodeResult
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.progress import say
from gpu_conformance.report import ctrf
from gpu_conformance.report.overview import first_line, plural
from gpu_conformance.report.signoff import SignOff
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


def from_earlier_run(report: Path, cluster: ClusterInfo) -> tuple[ByNode, ByNode]:
    """The very nodes that have passed all its probes, and those that have failed one."""
    run = ctrf.read(report / "report.json" if report.is_dir() else report)
    if not run.cluster or (run.cluster.name, run.cluster.server) != (cluster.name, cluster.server):
        raise BadInput(f"--remaining {report}: it is no report of the cluster {cluster.name} at {cluster.server}")
    if (signed := SignOff(run)).deselected:
        raise BadInput(f"--remaining {report}: that run did not have {signed.deselected[0]}, so it has left every node")
    when = f"the run of {datetime.fromtimestamp(run.start, UTC):%Y-%m-%d %H:%M} UTC"
    present, passed, failed = {(node.name, node.uid) for node in cluster.nodes}, {}, {}
    for row in [row for row in signed.rows if (row.node.name, row.node.uid) in present]:
        name = row.node.name
        if row.state in ("passed", "probed earlier"):
            reason = row.reason or f"it passed in {when}"
            passed[name] = NodeResult(name, "skipped", reason, coverage="probed earlier", driver=row.node.driver)
        for result in [each for _, each in row.faults if each.status == "failed" and each.coverage][:1]:
            failed[name] = replace(result, message=f"in {when}: {first_line(result.message)}")
    return passed, failed


def print_plan(surveyed: list[GpuNode], out: Mapping[str, NodeResult], budget: int, *, in_full: bool) -> None:
    groups = defaultdict(list)
    for node in surveyed:
        too_large = "its probe would exceed pool.gpu_budget" * (node.cards > budget)
        reason = out[node.name].message if node.name in out else node.unusable or too_large
        groups["other pods hold GPUs there" if reason.endswith("holds GPUs there") else reason].append(node.name)
    for reason, names in sorted(groups.items()):
        what = f"not be probed ({reason})" if reason else f"be probed, in waves of at most {budget} GPUs"
        say(f"plan: {plural(len(names), 'node')} will {what}" + f": {' '.join(names)}" * in_full)
