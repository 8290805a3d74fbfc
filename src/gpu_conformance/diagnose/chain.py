"""The chain from the GPU to the pod. A broken link explains the later ones on its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Observation
from gpu_conformance.diagnose.gpu_nodes import advertised
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects


@dataclass(frozen=True)
class Link:
    codes: tuple[str, ...]
    subject: str = ""
    """A part of the subject's name."""
    follows: bool = True
    """An earlier link can be its cause."""


def _fault(*codes: str, subject: str = "") -> Link:
    return Link(codes, subject, follows=False)


_DOWN = ("component-down", "pod-not-running", "pod-broken", "unknown-error")
_CHAIN = (
    _fault("xid-error", "gpu-lost", "node-not-ready", "nfd-worker-missing", "gpu-reset-pending"),
    _fault("pods-forbidden", subject="nvidia-"),
    _fault("driver-image-missing", "driver-not-built", "fabric-manager-mismatch"),
    Link(("driver-not-loaded", "gpu-error")),
    Link(_DOWN, "nvidia-driver"),
    Link(("operands-paused", "fabric-incomplete")),
    _fault("toolkit-failed"),
    Link(_DOWN, "container-toolkit"),
    Link(("runtime-not-configured",)),
    Link(("plugin-failed", "gpu-unhealthy")),
    Link((*_DOWN, "operand-missing"), "device-plugin"),
    Link(("validator-stuck", "operand-missing")),
    Link(_DOWN, "nvidia-"),
    Link(_DOWN, "gpu-feature-discovery"),
    Link(("gpus-not-advertised",)),
    Link(("operator-not-ready", "ready-but-empty", "admission-failed")),
    Link(("no-eligible-node", "gpus-in-use")),
)


def causes(view: View, groups: Sequence[list[Observation]], are_errors: Sequence[bool]) -> list[int | None]:
    """For each group, the place of the earliest error that explains all of it."""
    links = [_link(group[0]) for group in groups]
    nodes = [{_node(view, seen) for seen in group} for group in groups]
    is_one_node = len(view.all(types.NODE)) <= 1 and len(set[str]().union(*nodes) - {""}) <= 1
    has_no_gpus = not any(map(advertised, view.all(types.NODE)))
    in_chain = sorted((link, at) for at, link in enumerate(links) if link is not None)

    def explains(cause: int, effect: int) -> bool:
        if groups[effect][0].code in ("no-eligible-node", "gpus-in-use"):
            return has_no_gpus and any(words in groups[effect][0].evidence for words in ("Insufficient", "advertises"))
        is_anywhere = is_one_node or (has_no_gpus and "" in nodes[cause] | nodes[effect])
        is_on_its_nodes = "" not in nodes[effect] and nodes[effect] <= nodes[cause]
        return is_anywhere or is_on_its_nodes or groups[effect][0].code == "operator-not-ready"

    found: list[int | None] = [None] * len(groups)
    roots: list[tuple[int, int]] = []
    for link, at in in_chain:
        if _CHAIN[link].follows:
            found[at] = next((root for earlier, root in roots if earlier < link and explains(root, at)), None)
        if found[at] is None and are_errors[at]:
            roots.append((link, at))
    return found


def _link(seen: Observation) -> int | None:
    return next(
        (at for at, link in enumerate(_CHAIN) if seen.code in link.codes and link.subject in seen.subject), None
    )


def _node(view: View, seen: Observation) -> str:
    kind, _, name = seen.subject.partition(" ")
    namespace, _, pod = name.rpartition("/")
    if kind == "Pod" and (found := view.get(types.POD, pod, namespace)):
        return objects.node_of(found)
    return seen.node or (name if kind == "Node" and view.get(types.NODE, name) else "")
