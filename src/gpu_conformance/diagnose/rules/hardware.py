"""Hardware faults that one node shows without a comparison: in nvidia-smi, in its logs, or in its Node object."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from gpu_conformance.adapter import registry
from gpu_conformance.devices import whole
from gpu_conformance.devices.instance_types import MOST_EFA, gpus_of
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Symptom, gpus, some
from gpu_conformance.diagnose.gpu_nodes import gpu_evidence
from gpu_conformance.diagnose.snapshot import Gpu, NodeReport
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.rules.hardware import card_health, nodes

# These Xids come from an application's error or record a recovery. They do not show a faulty GPU.
_HARMLESS_XIDS = {13, 31, 43, 45, 63, 94}
_XID_MEANINGS = {
    13: "a graphics engine exception",
    31: "a page fault in GPU memory",
    43: "a program's channel was stopped",
    45: "clean-up after an earlier error",
    48: "a double-bit ECC error",
    63: "a memory row or page was marked for retirement",
    64: "a memory row or page could not be retired",
    74: "an NVLink error",
    79: "the GPU has fallen off the bus",
    94: "a contained memory error",
    95: "an uncontained memory error",
    119: "the GPU's system processor timed out",
}


def in_node_reports(view: View) -> Iterator[Symptom]:
    for machine in view.machines.values():
        node = f"Node {machine.name}"
        for xid in machine.xids:
            title = f"Xid {xid.number}" + (f" ({_XID_MEANINGS[xid.number]})" if xid.number in _XID_MEANINGS else "")
            harmless = xid.number in _HARMLESS_XIDS
            step = "It usually comes from the program that ran on the GPU; look there first." if harmless else ""
            evidence = f"{title} on {xid.address}: {xid.line}"
            yield Symptom("xid-error", node, evidence, title, "info" if harmless else None, step)
        yield from _per_gpu("gpu-error", machine, lambda gpu: ", ".join(gpu.errors))
        yield from _per_gpu("fabric-incomplete", machine, _fabric_problem)
        yield from _per_gpu("gpu-reset-pending", machine, lambda gpu: ", ".join(gpu.resets))
        yield from _per_gpu("gpu-slowdown", machine, lambda gpu: ", ".join(f"{s} is Active" for s in gpu.slowdowns))
        yield from _version_mismatch(machine)


def _per_gpu(code: str, machine: NodeReport, problem: Callable[[Gpu], str]) -> Iterator[Symptom]:
    affected = defaultdict(list)
    for gpu in machine.gpus:
        if text := problem(gpu):
            affected[text].append(gpu.address)
    for text, addresses in affected.items():
        where = f" ({some(addresses, 8)})" if all(addresses) else ""
        yield Symptom(code, f"Node {machine.name}", f"{text} on {gpus(len(addresses))}{where}")


def _fabric_problem(gpu: Gpu) -> str:
    if card_health.is_fabric_incomplete(gpu.fabric_state, gpu.fabric_status):
        return f"Fabric State is {gpu.fabric_state}" + (f", Status {gpu.fabric_status}," if gpu.fabric_status else "")
    return f"Fabric Health is {gpu.fabric_health}" if card_health.is_fabric_unhealthy(gpu.fabric_health) else ""


def _version_mismatch(machine: NodeReport) -> Iterator[Symptom]:
    manager, node = machine.fabric_manager, f"Node {machine.name}"
    driver = machine.driver or machine.logged_driver
    if not manager or {machine.driver, machine.logged_driver} <= {"", manager}:
        return
    evidence = f"Fabric Manager is {manager} and the driver is {machine.logged_driver if driver == manager else driver}"
    if driver == manager or machine.logged_driver not in ("", driver):
        evidence = f"an old log has Fabric Manager {manager} and driver {machine.logged_driver}; it is {driver} now"
    elif not any(gpu.fabric_state == "Completed" for gpu in machine.gpus):
        yield Symptom("fabric-manager-mismatch", node, evidence)
        return
    else:
        evidence += ", yet the fabric is Completed, so the log may be old"
    step = "Check that `nv-fabricmanager --version` gives the driver's version now."
    yield Symptom("fabric-manager-mismatch", node, evidence, severity="info", next_step=step)


def in_node_objects(view: View) -> Iterator[Symptom]:
    for node in [node for node in view.all(types.NODE) if gpu_evidence(view, node)]:
        subject, kind = objects.title(node), nodes.instance_type(node)
        for condition in nodes.failed_conditions(node):
            yield Symptom("node-condition", subject, condition, condition.partition("=")[0])
        if state := nodes.unfinished_mig(node):
            yield Symptom("mig-unfinished", subject, state, severity=None if "failed" in state else "warning")
        has, is_whole = objects.capacity(node, whole.NVIDIA), registry.devices().offer(node).cards is None
        if is_whole and whole.is_unsplit(node) and 0 < has < (gpus_of(kind) or 0):
            yield Symptom("gpu-missing", subject, f"{gpus(has)}, and a {kind} has {gpus_of(kind)}")
        offered = objects.dig(node, "status", "allocatable", default={})
        if kind in MOST_EFA and offered and not objects.allocatable(node, nodes.EFA):
            evidence = f"it offers no {nodes.EFA}, and a {kind} can have {MOST_EFA[kind]}"
            yield Symptom("efa-missing", subject, evidence, severity=None if nodes.EFA in offered else "info")
