"""Which fields of `nvidia-smi -q` show a faulty card. The sign-off and `diagnose` both use these rules.

The text and XML forms share them, by the fields' names in snake case.
"""

import re
from dataclasses import dataclass
from typing import Literal

ABSENT = ("", "n/a", "not supported")
_LOST = ("err!", "unknown error", "gpu is lost")
_Kind = Literal["error", "reset", "slowdown"]
_BAD_IF_SET: dict[str, tuple[_Kind, str]] = {
    "reset_required": ("reset", "a reset is required"),
    "drain_and_reset_recommended": ("reset", "a drain and reset is recommended"),
    "remapped_row_pending": ("reset", "a row remap is pending"),
    "pending_page_blacklist": ("reset", "a page retirement is pending"),
    "pending_blacklist": ("reset", "a page retirement is pending"),
    "pending_retirement": ("reset", "a page retirement is pending"),
    "channel_repair_pending": ("reset", "a repair is pending"),
    "tpc_repair_pending": ("reset", "a repair is pending"),
    "unrepairable_memory": ("error", "memory is beyond repair"),
    "remapping_failure_occurred": ("error", "row remapping has failed"),
    "remapped_row_failure": ("error", "row remapping has failed"),
    "sram_threshold_exceeded": ("error", "SRAM errors have passed their threshold"),
}
_SLOWDOWNS = {
    "hw_slowdown": "HW Slowdown",
    "hw_thermal_slowdown": "HW Thermal Slowdown",
    "hw_power_brake_slowdown": "HW Power Brake Slowdown",
}


@dataclass(frozen=True)
class CardFault:
    kind: _Kind
    meaning: str
    reading: str  # the field and its value


def section_under(section: str, heading: str) -> str:
    """Returns the section that a heading opens. Older drivers list each ECC error as volatile and as aggregate."""
    return f"{section.partition('/')[0]}/{heading}" if heading in ("single_bit", "double_bit") else heading


def fault_in(section: str, key: str, value: str) -> CardFault | None:
    """ECC errors count only since the last reset. Older ones are repaired, or show as a pending or failed repair."""
    text, reading = value.strip("[]").lower(), f"{key} {value}"
    key = "remapped_row_pending" if (section, key) == ("remapped_rows", "pending") else key
    is_double_bit = (section, key) == ("volatile/double_bit", "total")
    is_uncorrected = is_double_bit or (section == "volatile" and "uncorrectable" in key)
    if text in _LOST:
        return CardFault("error", f"fields read {value}", f"fields that read {value}")
    if text == "gpu requires reset":
        return CardFault("reset", "a reset is required", f"fields that read {value}")
    if is_uncorrected and re.fullmatch(r"[1-9]\d*", text):
        return CardFault("error", "uncorrectable ECC errors", reading)
    if key in _BAD_IF_SET and not "no".startswith(text) and text not in ABSENT and "deprecated" not in text:
        return CardFault(*_BAD_IF_SET[key], reading)
    if key == "gpu_recovery_action" and text not in ("none", *ABSENT):
        return CardFault("reset", f"the recovery action is {value}", reading)
    if text == "active" and (title := _SLOWDOWNS.get(re.sub(r"^clocks_(event|throttle)_reason_", "", key))):
        return CardFault("slowdown", title, reading)
    return None


def is_fabric_incomplete(state: str, status: str) -> bool:
    return state.lower() not in ABSENT and (state.lower() != "completed" or status.lower() not in ("success", *ABSENT))


def is_fabric_unhealthy(summary: str) -> bool:
    return summary.lower() not in ("healthy", *ABSENT)
