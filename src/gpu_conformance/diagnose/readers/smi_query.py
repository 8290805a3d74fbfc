"""`nvidia-smi -q`, whole or in pieces such as the output of `grep -A 2 Fabric`."""

import re
from collections.abc import Iterator

from gpu_conformance.diagnose.readers.smi_fields import PCI, pci_address, snake, take_field
from gpu_conformance.diagnose.scalars import message
from gpu_conformance.diagnose.snapshot import Gpu, Machine
from gpu_conformance.hardware.card_health import section_under

_BANNER = re.compile(r"^[ \t]{0,16}={3,20}NVSMI LOG=+", re.M)
_SIGN = re.compile(rf"^[ \t]{{0,16}}(?:Attached GPUs[ \t]*:|(?:GPU {PCI}|(?:GPU )?Fabric|Remapped Rows)[ \t]*$)", re.M)
_GPU = re.compile(rf"GPU ({PCI})")
_FIELD = re.compile(r":(?:\s|$)")
_FABRIC_STATES = ("n/a", "completed", "in progress", "not started", "not supported")


def read_smi_query(text: str, damage: list[str]) -> Iterator[Machine]:
    for report in _BANNER.split(text):
        if _SIGN.search(report):
            machine = _report(report, damage)
            if machine.gpus or machine.gpu_count is not None:
                yield machine


def _report(text: str, damage: list[str]) -> Machine:
    """Goes by headings and not by indentation, which pasting often loses."""
    machine, section, lengths = Machine(""), "", []
    for line in text.splitlines():
        label, *rest = _FIELD.split(line.strip()[:300], 1)
        key, value = snake(label), "".join(rest).strip()
        if heading := _GPU.fullmatch(label):
            machine.gpus.append(Gpu(pci_address(heading[1])))
            lengths.append(0)
        elif not rest:
            section = section_under(section, key) if key else section
            if key in ("fabric", "gpu_fabric", "remapped_rows") and _starts_a_gpu(machine, key):
                machine.gpus.append(Gpu())
                lengths.append(0)
        elif key == "attached_gpus" and re.fullmatch(r"[0-9]{1,4}", value):
            machine.gpu_count = int(value)
        elif key == "driver_version" and not machine.gpus:
            machine.driver = message(value)
        elif machine.gpus:
            take_field(machine.gpus[-1], section, key, value)
        if lengths and key and "processes" not in (section, key):
            lengths[-1] += 1
    if machine.gpu_count is not None and len(machine.gpus) < machine.gpu_count:
        damage.append(f"nvidia-smi counts {machine.gpu_count} GPUs, and the text holds {len(machine.gpus)}: it is cut")
    elif _ends_early(text, machine, lengths):
        damage.append("nvidia-smi's output is cut short within its last GPU")
    for gpu in machine.gpus:
        if gpu.fabric_state and gpu.fabric_state.lower() not in _FABRIC_STATES and "rror" not in gpu.fabric_state:
            damage.append("the state of a fabric is cut short or garbled")
            gpu.fabric_state = gpu.fabric_status = ""
        elif any(whole.startswith(gpu.fabric_status) for whole in ("Succes", "N/")):
            gpu.fabric_status = ""
        if any(whole.startswith(gpu.fabric_health) for whole in ("Health", "N/")):
            gpu.fabric_health = ""
    machine.gpus = [gpu for gpu in machine.gpus if gpu != Gpu()]
    return machine


def _starts_a_gpu(machine: Machine, heading: str) -> bool:
    """A pasted block has no `GPU <address>` line above it, so each repeat of it stands for the next GPU."""
    return not machine.gpus or (heading != "remapped_rows" and bool(machine.gpus[-1].fabric_state))


def _ends_early(text: str, machine: Machine, lengths: list[int]) -> bool:
    if len(lengths) > 1:
        return lengths[-1] < 0.9 * min(lengths[:-1]) and bool(machine.gpus[-1].address)
    return "Product Brand" in text and "Processes" not in text
