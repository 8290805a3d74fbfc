"""Faults that one node's nvidia-smi output and logs show."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from gpu_conformance.diagnose.finding import Observation, gpus, some
from gpu_conformance.diagnose.snapshot import Gpu, Machine
from gpu_conformance.diagnose.view import View
from gpu_conformance.hardware import card_health

# These come from a program's own fault, or record a recovery, and say nothing against the GPU.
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


def observe(view: View) -> Iterator[Observation]:
    for machine in view.machines.values():
        node = f"Node {machine.name}"
        for xid in machine.xids:
            title = f"Xid {xid.number}" + (f" ({_XID_MEANINGS[xid.number]})" if xid.number in _XID_MEANINGS else "")
            harmless = xid.number in _HARMLESS_XIDS
            step = "It usually comes from the program that ran on the GPU; look there first." if harmless else ""
            evidence = f"{title} on {xid.address}: {xid.line}"
            yield Observation("xid-error", node, evidence, title, "info" if harmless else None, step)
        yield from _per_gpu("gpu-error", machine, lambda gpu: ", ".join(gpu.errors))
        yield from _per_gpu("fabric-incomplete", machine, _fabric_trouble)
        yield from _per_gpu("gpu-reset-pending", machine, lambda gpu: ", ".join(gpu.resets))
        yield from _per_gpu("gpu-slowdown", machine, lambda gpu: ", ".join(f"{s} is Active" for s in gpu.slowdowns))
        yield from _version_mismatch(machine)


def _per_gpu(code: str, machine: Machine, trouble: Callable[[Gpu], str]) -> Iterator[Observation]:
    troubled = defaultdict(list)
    for gpu in machine.gpus:
        if text := trouble(gpu):
            troubled[text].append(gpu.address)
    for text, addresses in troubled.items():
        where = f" ({some(addresses, 8)})" if all(addresses) else ""
        yield Observation(code, f"Node {machine.name}", f"{text} on {gpus(len(addresses))}{where}")


def _fabric_trouble(gpu: Gpu) -> str:
    if card_health.is_fabric_incomplete(gpu.fabric_state, gpu.fabric_status):
        return f"Fabric State is {gpu.fabric_state}" + (f", Status {gpu.fabric_status}," if gpu.fabric_status else "")
    return f"Fabric Health is {gpu.fabric_health}" if card_health.is_fabric_unhealthy(gpu.fabric_health) else ""


def _version_mismatch(machine: Machine) -> Iterator[Observation]:
    manager, node = machine.fabric_manager, f"Node {machine.name}"
    driver = machine.driver or machine.logged_driver
    if not manager or {machine.driver, machine.logged_driver} <= {"", manager}:
        return
    evidence = f"Fabric Manager is {manager} and the driver is {machine.logged_driver if driver == manager else driver}"
    if driver == manager or machine.logged_driver not in ("", driver):
        evidence = f"an old log has Fabric Manager {manager} and driver {machine.logged_driver}; it is {driver} now"
    elif not any(gpu.fabric_state == "Completed" for gpu in machine.gpus):
        yield Observation("fabric-manager-mismatch", node, evidence)
        return
    else:
        evidence += ", yet the fabric is Completed, so the log may be old"
    step = "Check that `nv-fabricmanager --version` gives the driver's version now."
    yield Observation("fabric-manager-mismatch", node, evidence, severity="info", next_step=step)
