"""Takes the nodes of an existing cluster on which the schedulers are tested."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import tenacity

from gpu_conformance.deployment import leftovers
from gpu_conformance.deployment.access import Access
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.model.limits import Limits
from gpu_conformance.progress import say, step
from gpu_conformance.settings import Settings
from gpu_conformance.targets.existing import lease, nodes
from gpu_conformance.targets.existing.nodes import GpuNode

ATTEMPTS = 4
_OTHERS_SHOWN = 20


class _Contested(Unavailable):
    pass


@dataclass(frozen=True)
class NodeReservation:
    chosen: list[GpuNode] = field(default_factory=list)
    of_all_workers: frozenset[str] = frozenset()
    held: lease.Lease | None = None

    def extend(self, further: Collection[str]) -> Mapping[str, str]:
        """For a wave of probes, during which the other workers stand still."""
        others = self.held.claim(further) if self.held else {}
        return {node: run for node, run in others.items() if node not in self.of_all_workers}


def claim(
    api: Api,
    run_id: str,
    surveyed: list[GpuNode],
    pools: set[str],
    settings: Settings,
    access: Access,
    undo: contextlib.ExitStack,
) -> NodeReservation:
    """Takes nodes that no other run has. Two runs that pick the same at once both step back and try again."""
    index, workers = access.worker
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_Contested),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_random(0, 3),
        reraise=True,
    )
    for attempt in retrying:
        with attempt, contextlib.ExitStack() as held:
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
            own = [node for pool in pools for node in [each for each in chosen if each.pool == pool][index::workers]]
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
        use = "will be used" if node.name in names else f"left alone: {node.unusable}"
        say(f"plan: node {node.name} ({node.cards} GPUs{node.scheme and f' as {node.scheme}'}{taints}) {use}")
    gpus = sum(node.cards for node in chosen)
    say(f"plan: the schedulers get at most {gpus} GPUs on {len(chosen)} of {len(seen)} GPU nodes")


def _remove(api: Api, run_id: str, limits: Limits) -> None:
    with step(f"removing what run {run_id} created"):
        leftovers.remove_run(api, run_id, limits)
