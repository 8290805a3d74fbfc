"""What the fields of `nvidia-smi -q` mean. Its text and XML forms share this, by their names in snake case."""

import re

from gpu_conformance.diagnose.scalars import message
from gpu_conformance.diagnose.snapshot import Gpu

PCI = r"(?:[0-9A-Fa-f]{4,8}:)?[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(?:\.[0-7])?"

_RESETS = {
    ("gpu_reset_status", "reset_required"): "a reset is required",
    ("gpu_reset_status", "drain_and_reset_recommended"): "a drain and reset is recommended",
    ("remapped_rows", "pending"): "a row remap is pending",
    ("remapped_rows", "remapped_row_pending"): "a row remap is pending",
    ("retired_pages", "pending_page_blacklist"): "a page retirement is pending",
    ("retired_pages", "pending_blacklist"): "a page retirement is pending",
    ("retired_pages", "pending_retirement"): "a page retirement is pending",
}
_SLOWDOWNS = {
    "hw_slowdown": "HW Slowdown",
    "hw_thermal_slowdown": "HW Thermal Slowdown",
    "hw_power_brake_slowdown": "HW Power Brake Slowdown",
}
_FAILURES = ("err!", "unknown error", "gpu is lost", "gpu requires reset")


def pci_address(text: str) -> str:
    """The one spelling, `0000:19:00.0`, of the several that nvidia-smi, lspci and the kernel use."""
    *domain, bus, rest = text.lower().split(":")
    return f"{int(domain[0], 16) if domain else 0:04x}:{bus}:{rest if '.' in rest else rest + '.0'}"


def snake(label: str) -> str:
    return "_".join(label.lower().split())


def take_field(gpu: Gpu, section: str, key: str, value: str) -> None:
    """`section` is the heading right above the field."""
    said, key = value.lower(), re.sub(r"^clocks_(?:event|throttle)_reason_", "", key)
    if key == "product_name" and said not in _FAILURES:
        gpu.product = message(value)
    elif section in ("fabric", "gpu_fabric") and key in ("state", "status"):
        setattr(gpu, f"fabric_{key}", message(value))
    elif said == "yes" and (section, key) in _RESETS:
        gpu.resets.append(_RESETS[section, key])
    elif said == "yes" and key in ("channel_repair_pending", "tpc_repair_pending"):
        gpu.resets.append("a repair is pending")
    elif said == "yes" and key == "unrepairable_memory":
        gpu.errors.append("memory is beyond repair")
    elif said == "yes" and key in ("remapping_failure_occurred", "remapped_row_failure"):
        gpu.errors.append("row remapping has failed")
    elif key == "gpu_recovery_action" and said not in ("none", "n/a", "not supported", *_FAILURES):
        gpu.resets.append(f"the recovery action is {message(value)}")
    elif said == "active" and key in _SLOWDOWNS:
        gpu.slowdowns.append(_SLOWDOWNS[key])
    elif said == "gpu requires reset":
        gpu.resets[:] = dict.fromkeys([*gpu.resets, "a reset is required"])
    elif said in _FAILURES:
        gpu.errors[:] = dict.fromkeys([*gpu.errors, f"fields read {value}"])
