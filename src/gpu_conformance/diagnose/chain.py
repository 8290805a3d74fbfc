"""The dependency chain from the GPU to the pod. A failure explains the later failures on the same nodes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.gpu_nodes import advertised
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects


@dataclass(frozen=True)
class Link:
    codes: tuple[str, ...]
    subject: str = ""
    """The link applies only to subjects that contain this text."""
    is_root: bool = False
    """True if no earlier link can cause this one."""


_DOWN = ("component-down", "pod-not-running", "pod-broken", "unknown-error")
_CHAIN = (
    Link(("xid-error", "gpu-lost", "node-not-ready", "nfd-worker-missing", "gpu-reset-pending"), is_root=True),
    Link(("pods-forbidden",), "nvidia-", is_root=True),
    Link(("driver-image-missing", "driver-not-built", "fabric-manager-mismatch"), is_root=True),
    Link(("driver-not-loaded", "gpu-error")),
    Link(_DOWN, "nvidia-driver"),
    Link(("operands-paused", "fabric-incomplete")),
    Link(("toolkit-failed",), is_root=True),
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


def causes(view: View, groups: Sequence[list[Symptom]], are_errors: Sequence[bool]) -> list[int | None]:
    """Returns, for each group, the index of the earliest error that explains the whole group."""
    nodes = [{_node(view, seen) for seen in group} for group in groups]
    is_one_node = len(view.all(types.NODE)) <= 1 and len(set[str]().union(*nodes) - {""}) <= 1
    has_no_gpus = not any(map(advertised, view.all(types.NODE)))
    links: dict[int, int] = {}
    for (link, step), (index, group) in itertools.product(enumerate(_CHAIN), enumerate(groups)):
        if group[0].code in step.codes and step.subject in group[0].subject:
            links.setdefault(index, link)

    def explains(cause: int, effect: int) -> bool:
        if groups[effect][0].code in ("no-eligible-node", "gpus-in-use"):
            return has_no_gpus and any(words in groups[effect][0].evidence for words in ("Insufficient", "advertises"))
        is_anywhere = is_one_node or (has_no_gpus and "" in nodes[cause] | nodes[effect])
        is_on_its_nodes = "" not in nodes[effect] and nodes[effect] <= nodes[cause]
        return is_anywhere or is_on_its_nodes or groups[effect][0].code == "operator-not-ready"

    found: list[int | None] = [None] * len(groups)
    roots: list[tuple[int, int]] = []
    for index, link in links.items():
        if not _CHAIN[link].is_root:
            found[index] = next((root for earlier, root in roots if earlier < link and explains(root, index)), None)
        if found[index] is None and are_errors[index]:
            roots.append((link, index))
    return found


def _node(view: View, seen: Symptom) -> str:
    kind, _, name = seen.subject.partition(" ")
    namespace, _, pod = name.rpartition("/")
    if kind == "Pod" and (found := view.get(types.POD, pod, namespace)):
        return objects.node_of(found)
    return seen.node or (name if kind == "Node" and view.get(types.NODE, name) else "")
