"""Records the fields of `nvidia-smi -q` for a card. Its text and XML forms share this, by their names in snake case."""

from gpu_conformance.diagnose.scalars import message
from gpu_conformance.diagnose.snapshot import Gpu
from gpu_conformance.hardware import card_health

PCI = r"(?:[0-9A-Fa-f]{4,8}:)?[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(?:\.[0-7])?"


def pci_address(text: str) -> str:
    """The one spelling, `0000:19:00.0`, of the several that nvidia-smi, lspci and the kernel use."""
    *domain, bus, rest = text.lower().split(":")
    return f"{int(domain[0], 16) if domain else 0:04x}:{bus}:{rest if '.' in rest else rest + '.0'}"


def snake(label: str) -> str:
    return "_".join(label.lower().split())


def take_field(gpu: Gpu, section: str, key: str, value: str) -> None:
    """`section` is the heading right above the field."""
    fault = card_health.fault_in(section, key, value)
    if section in ("fabric", "gpu_fabric") and key in ("state", "status"):
        setattr(gpu, f"fabric_{key}", message(value))
    elif (section, key) == ("health", "summary"):
        gpu.fabric_health = message(value)
    elif key == "product_name" and not fault:
        gpu.product = message(value)
    if fault:
        found = {"error": gpu.errors, "reset": gpu.resets, "slowdown": gpu.slowdowns}[fault.kind]
        found[:] = dict.fromkeys([*found, message(fault.meaning)])
