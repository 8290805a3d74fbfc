"""What follows from the name of a card."""

import re
from dataclasses import dataclass

from gpu_conformance.devices import mig


@dataclass(frozen=True)
class Generation:
    family: str
    nvml_number: int
    compute: tuple[int, int]  # the CUDA compute capability
    has_mig: bool = False


_GENERATIONS = {
    "V100": Generation("volta", 5, (7, 0)),
    "T4G?": Generation("turing", 6, (7, 5)),
    "A100|A30": Generation("ampere", 7, (8, 0), has_mig=True),
    "A10G?|A40": Generation("ampere", 7, (8, 6)),
    "L4|L40S?": Generation("ada-lovelace", 8, (8, 9)),
    "G?H[12]00": Generation("hopper", 9, (9, 0), has_mig=True),
    "G?B200": Generation("blackwell", 10, (10, 0), has_mig=True),
    "G?B300": Generation("blackwell", 10, (10, 3), has_mig=True),
}
UNKNOWN = Generation("", 0xFFFFFFFF, (0, 0))


def generation_of(product: str) -> Generation:
    return next((known for names, known in _GENERATIONS.items() if re.search(rf"\b({names})\b", product)), UNKNOWN)


def engines(profile: mig.Profile) -> dict[str, int]:
    """Returns an instance's engines in NVML's order, by the names of their labels. The counts are approximate."""
    own = {"multiprocessors": 14 * profile.compute, "engines.copy": profile.compute}
    return own | {f"engines.{name}": 0 for name in ("decoder", "encoder", "jpeg", "ofa")}
