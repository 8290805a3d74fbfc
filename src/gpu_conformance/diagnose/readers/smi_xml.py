"""`nvidia-smi -q -x`. It is scanned for tags, which reads on past damage and never expands an entity."""

import html
import re
from collections.abc import Iterator

from gpu_conformance.diagnose.readers.smi_fields import PCI, pci_address, take_field
from gpu_conformance.diagnose.scalars import message
from gpu_conformance.diagnose.snapshot import Gpu, Machine
from gpu_conformance.hardware.card_health import section_under

_TAG = re.compile(rf"<gpu id=[\"']({PCI})[\"'] ?>|<(\w{{1,80}})>(?:([^<]{{0,200}})</\2>)?")


def read_smi_xml(text: str, damage: list[str]) -> Iterator[Machine]:
    for report in text.split("<nvidia_smi_log>")[1:]:
        machine, section = Machine(""), ""
        for tag in _TAG.finditer(report):
            address, key, value = tag.groups()
            if address:
                machine.gpus.append(Gpu(pci_address(address)))
            elif value is None:
                section = section_under(section, key)
            elif key == "attached_gpus" and re.fullmatch(r"[0-9]{1,4}", value.strip()):
                machine.gpu_count = int(value)
            elif key == "driver_version" and not machine.gpus:
                machine.driver = message(value.strip())
            elif machine.gpus:
                take_field(machine.gpus[-1], section, key, html.unescape(value.strip()))
        if "</nvidia_smi_log>" not in report or len(machine.gpus) < (machine.gpu_count or 0):
            damage.append(f"nvidia-smi's XML is cut short or garbled; it holds {len(machine.gpus)} GPUs")
        if machine.gpus or machine.gpu_count is not None:
            yield machine
