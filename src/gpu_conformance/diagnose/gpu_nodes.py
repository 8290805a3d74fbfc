"""Recognizes GPU nodes, even if NFD has not labelled them, and counts the devices that DRA drivers publish."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpu_conformance.devices import dra
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import INSTANCE_TYPE, Obj
from gpu_conformance.kube.objects import dig

NFD = "feature.node.kubernetes.io/"
_PRESENT = ("nvidia.com/gpu.present", *(f"{NFD}pci-{kind}10de.present" for kind in ("", "0302_", "0300_")))
_CLOUD_LABELS = ("k8s.amazonaws.com/accelerator", "cloud.google.com/gke-accelerator", "nvidia.com/gpu.product")
_GPU_INSTANCES = re.compile(r"(?:p\d|gr?\d(?!ad))[\w-]*\.|(?:a[234]x?|g[24])-|Standard_N[CD]|(?:BM|VM)\.GPU")
_EQUALITY = re.compile(
    r"""device\.(?:driver|attributes\[(['"])(?P<domain>[^'"]+)\1\]\.(?P<name>\w+))"""
    r"""\s*==\s*(['"])(?P<value>[^'"]*)\4"""
)
_DRIVER = "driver"
_Facts = frozenset[tuple[str, str]]
"""A device's driver, and each of its string attributes under its full name."""


def gpu_evidence(view: View, node: Obj) -> str:
    labels = objects.labels(node)
    if labels.get("nvidia.com/gpu.present") == "false":
        return ""
    for key in (*_PRESENT, *_CLOUD_LABELS):
        if labels.get(key, "false") != "false":
            return f"label {key}={labels[key]}"
    if _GPU_INSTANCES.match(labels.get(INSTANCE_TYPE, "")):
        return f"instance type {labels[INSTANCE_TYPE]}"
    if NVIDIA in dig(node, "status", "capacity", default={}) or objects.allocatable(node, NVIDIA):
        return f"the resource {NVIDIA}"
    if objects.name(node) in slices_of(view).gpu_nodes:
        return "its ResourceSlice"
    if (machine := view.machines.get(objects.name(node))) and machine.gpus:
        return "GPUs in nvidia-smi"
    if any(taint.get("key") == NVIDIA for taint in dig(node, "spec", "taints", default=())):
        return f"the taint {NVIDIA}"
    return ""


def has_nfd_labels(node: Obj) -> bool:
    return any(key.startswith(NFD) for key in objects.labels(node))


def advertised(node: Obj, field: str = "allocatable") -> float:
    """Counts GPUs in any form: whole, MIG slices, time slices, or passed through to virtual machines."""
    amounts = dig(node, "status", field, default={})
    prefixes = ("nvidia.com/", "volcano.sh/vgpu-number")
    return sum(objects.quantity(text) for resource, text in amounts.items() if resource.startswith(prefixes))


@dataclass
class Supply:
    """Device counts by node. Devices that are not tied to one node are under the empty string."""

    total: Counter[str] = field(default_factory=Counter)
    free: Counter[str] = field(default_factory=Counter)


def required_facts(selectors: Iterable[Obj]) -> tuple[_Facts, bool]:
    """Returns what a device must have, and whether that is complete. Only CEL equalities joined by `&&` are read."""
    facts, is_all = set(), True
    for expression in (dig(selector, "cel", "expression", default="") for selector in selectors):
        clauses = [""] if re.search(r"[|?(]", expression) else expression.split("&&")
        for match in (_EQUALITY.fullmatch(clause.strip()) for clause in clauses):
            if match:
                facts.add((f"{match['domain']}/{match['name']}" if match["name"] else _DRIVER, match["value"]))
            is_all = is_all and bool(match)
    return frozenset(facts), is_all


class Slices:
    def __init__(self, view: View) -> None:
        results = [result for claim in view.all(types.RESOURCE_CLAIM) for result in dra.allocated(claim)]
        taken = {(result.get("driver"), result.get("pool"), result.get("device")) for result in results}
        self._devices: list[tuple[_Facts, str, bool]] = []
        self._supplies: dict[_Facts, Supply] = defaultdict(Supply)
        self.gpu_nodes: set[str] = set()
        for spec in (resource_slice.get("spec", {}) for resource_slice in view.all(types.RESOURCE_SLICE)):
            driver, node = spec.get("driver", ""), spec.get("nodeName", "")
            for device in spec.get("devices", ()):
                is_free = (driver, dig(spec, "pool", "name"), device.get("name")) not in taken
                self._devices.append((_facts(driver, device), node, is_free))
                self.gpu_nodes.update([node] if driver == dra.DRIVER else [])

    def supply(self, wanted: _Facts) -> Supply:
        if wanted not in self._supplies:
            for facts, node, is_free in self._devices:
                if wanted <= facts:
                    self._supplies[wanted].total[node] += 1
                    self._supplies[wanted].free[node] += is_free
        return self._supplies[wanted]


@functools.lru_cache(maxsize=1)
def slices_of(view: View) -> Slices:
    return Slices(view)


def _facts(driver: str, device: Obj) -> _Facts:
    named = {key if "/" in key else f"{driver}/{key}": value for key, value in device.get("attributes", {}).items()}
    strings = {(key, value["string"]) for key, value in named.items() if "string" in value}
    return frozenset({(_DRIVER, driver), *strings})
