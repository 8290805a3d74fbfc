"""Recognizes GPU nodes, even if NFD has not labelled them."""

import re

from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose.slices import slices_of
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.keys import INSTANCE_TYPE
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

NFD = "feature.node.kubernetes.io/"
_PRESENT = ("nvidia.com/gpu.present", *(f"{NFD}pci-{kind}10de.present" for kind in ("", "0302_", "0300_")))
_CLOUD_LABELS = ("k8s.amazonaws.com/accelerator", "cloud.google.com/gke-accelerator", "nvidia.com/gpu.product")
_GPU_INSTANCES = re.compile(r"(?:p\d|gr?\d(?!ad))[\w-]*\.|(?:a[234]x?|g[24])-|Standard_N[CD]|(?:BM|VM)\.GPU")


def gpu_evidence(view: View, node: Obj) -> str:
    """Returns the evidence that the node has NVIDIA GPUs, or the empty string."""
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
