"""Chooses the nodes of an existing cluster: those that are reserved for the schedulers, and those that are probed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import tenacity

from gpu_conformance.deployment import leftovers
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.model.limits import Limits
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.progress import say, step
from gpu_conformance.report.overview import plural
from gpu_conformance.settings import Settings
from gpu_conformance.targets.existing import lease, nodes
from gpu_conformance.targets.existing.nodes import NOT_MATCHED, NOT_NAMED, GpuNode
from gpu_conformance.traffic.nodes.probe_pod import can_probe

_OTHERS_SHOWN = 20


@dataclass(frozen=True)
class Access:
    """The options of a run on an existing cluster."""

    kubeconfig: Path | None
    context: str | None
    disruptive: bool = False
    dry_run: bool = False
    nodes: str | None = None
    remaining: Path | None = None
    worker: tuple[int, int] = (0, 1)
    """This worker's index and the number of workers. Each takes its own part of the nodes and of the GPU budget."""
    agree: Callable[[list[str]], list[str]] = list
    """Returns the nodes that the first worker chose, because a later one would find the others' pods on them."""

    @property
    def named_nodes(self) -> set[str]:
        return set(filter(None, map(str.strip, (self.nodes or "").split(","))))


class _Contested(Unavailable):
    pass


@dataclass(frozen=True)
class NodeReservation:
    chosen: list[GpuNode] = field(default_factory=list)
    of_all_workers: frozenset[str] = frozenset()
    held: lease.Lease | None = None

    def extend(self, further: Collection[str]) -> Mapping[str, str]:
        """Reserves more nodes for a wave of probes, while the other workers wait. Returns those of other runs."""
        others = self.held.claim(further) if self.held else {}
        return {node: run for node, run in others.items() if node not in self.of_all_workers}


def reserve(
    api: Api, run_id: str, surveyed: list[GpuNode], pools: set[str], settings: Settings, access: Access, undo: ExitStack
) -> NodeReservation:
    """Reserves nodes that no other run has. Two runs that pick the same node at once both release it and retry."""
    index, workers = access.worker
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_Contested),
        stop=tenacity.stop_after_attempt(4),
        wait=tenacity.wait_random(0, 3),
        reraise=True,
    )
    for attempt in retrying:
        with attempt, ExitStack() as held:
            claimed = lease.claimed_nodes(api, run_id)
            seen = [
                replace(node, unusable=f"run {claimed[node.name]} uses it") if node.name in claimed else node
                for node in surveyed
            ]
            chosen = nodes.within_budget(seen if workers == 1 else surveyed, settings.pool.gpu_budget, pools)
            by_name = {node.name: node for node in surveyed}
            chosen = [by_name[name] for name in access.agree([node.name for node in chosen]) if name in by_name]
            if attempt.retry_state.attempt_number == 1 and index == 0:
                _print_nodes(seen, chosen)
            by_pool = [[node for node in chosen if node.pool == pool] for pool in pools]
            own = [node for of_pool in by_pool for node in of_pool[index::workers]]
            if chosen and not own:
                raise Unavailable(f"{workers} workers need a free GPU node each, and the run has {len(chosen)}")
            found = NodeReservation(own, frozenset(node.name for node in chosen))
            if not access.dry_run:
                held.callback(_remove, api, run_id, settings.limits)
                found = replace(found, held=(taken := _lease(api, run_id, own, settings)))
                held.callback(taken.stop)
                if {node.name for node in own} & set(lease.claimed_nodes(api, run_id)):
                    raise _Contested("other runs keep taking the free GPU nodes; give each run its own pool.selector")
                undo.push(held.pop_all())
    return found


def _lease(api: Api, run_id: str, own: list[GpuNode], settings: Settings) -> lease.Lease:
    try:
        return lease.Lease(api, run_id, [node.name for node in own], settings.pods.labels)
    except ApiError as error:
        raise Unavailable(f"the cluster refuses the run's namespace: {error.message}\nSee pods.labels.") from None


def _print_nodes(seen: list[GpuNode], chosen: list[GpuNode]) -> None:
    names = {node.name for node in chosen}
    ranked = sorted(seen, key=lambda node: node.name not in names)
    for node in [node for node in ranked if node.name in names or node.unusable][: len(chosen) + _OTHERS_SHOWN]:
        taints = "".join(f", taint {objects.taint_text(taint)}" for taint in node.taints)
        unused = "will only be probed" if node.is_on_trial else f"left alone: {node.unusable}"
        use = "will be used" if node.name in names else unused
        say(f"plan: node {node.name} ({node.cards} GPUs{node.scheme and f' as {node.scheme}'}{taints}) {use}")
    gpus = sum(node.cards for node in chosen)
    say(f"plan: the schedulers get at most {gpus} GPUs on {len(chosen)} of {len(seen)} GPU nodes")


def _remove(api: Api, run_id: str, limits: Limits) -> None:
    with step(f"removing what run {run_id} created"):
        leftovers.remove_run(api, run_id, limits)


def unprobed(surveyed: list[GpuNode], obstacle: str) -> dict[str, NodeResult]:
    """Returns the nodes that the whole run leaves out. Busy or unfit nodes are found just before their wave."""
    found = {}
    for node in surveyed:
        if node.unusable in (NOT_MATCHED, NOT_NAMED):
            found[node.name] = NodeResult(node.name, "skipped", node.unusable, coverage="not selected")
        elif not can_probe(node.scheme) or node.pool != COMMON_POOL:
            reason = f"it hands its cards out through {node.scheme or node.pool}, which the probes cannot use"
            found[node.name] = NodeResult(node.name, "skipped", reason, coverage="split")
        elif obstacle:
            found[node.name] = NodeResult(node.name, "skipped", obstacle, coverage="not reached")
    return found


def print_probe_plan(surveyed: list[GpuNode], out: Mapping[str, NodeResult], budget: int, *, in_full: bool) -> None:
    groups = defaultdict(list)
    for node in surveyed:
        too_large = "its probe would exceed pool.gpu_budget" if node.cards > budget else ""
        reason = (
            out[node.name].message if node.name in out else ("" if node.is_on_trial else node.unusable) or too_large
        )
        groups["other pods hold GPUs there" if reason.endswith("holds GPUs there") else reason].append(node.name)
    for reason, names in sorted(groups.items()):
        what = f"not be probed ({reason})" if reason else f"be probed, in waves of at most {budget} GPUs"
        listing = f": {' '.join(names)}" if in_full else ""
        say(f"plan: {plural(len(names), 'node')} will {what}{listing}")
