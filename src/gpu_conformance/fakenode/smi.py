"""The fake `nvidia-smi`: a node's hardware in the formats of the real one."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from gpu_conformance.fakenode.inventory import CUDA, NO_FABRIC, Card, Hardware, parse

HARDWARE_FILE = Path("/run/nvidia/validations/.hardware.json")
"""Where the agent leaves the hardware: gpu-operator's operands mount this folder."""
Row = tuple[str, str, Any]  # a label of `-q`, its XML tag, and a value or further rows


def listing(hardware: Hardware) -> str:
    return "".join(f"GPU {i}: {hardware.product} (UUID: {card.uuid})\n" for i, card in enumerate(hardware.cards))


def links(hardware: Hardware) -> str:
    count = 12 if "SXM4" in hardware.product else 0 if hardware.fabric == NO_FABRIC else 18
    rows = "".join(f"\t Link {link}: 26.562 GB/s\n" for link in range(count))
    return "".join(line + rows for line in listing(hardware).splitlines(keepends=True)) if count else ""


def table(hardware: Hardware) -> str:
    def line(left: str, middle: str, right: str) -> str:
        return f"|{left:<41}|{middle:>24}|{right:>22}|"

    rule = f"+{'-' * 41}+{'-' * 24}+{'-' * 22}+"
    versions = f" NVIDIA-SMI {hardware.driver:<22} Driver Version: {hardware.driver:<14} CUDA Version: {CUDA}"
    lines = [
        time.ctime(),
        f"+{'-' * 89}+",
        f"|{versions:<89}|",
        rule,
        line(" GPU  Name                 Persistence-M", "Bus-Id          Disp.A ", "Volatile Uncorr. ECC "),
        line(" Fan  Temp   Perf          Pwr:Usage/Cap", "Memory-Usage ", "GPU-Util  Compute M. "),
        line("", "", "MIG M. "),
        f"|{'=' * 41}+{'=' * 24}+{'=' * 22}|",
    ]
    for index, card in enumerate(hardware.cards):
        lines += [
            line(f"{index:>4}  {hardware.product:<31}On", f"{card.bus} Off ", f"{int(not card.healthy)} "),
            line(" N/A   31C    P0             70W /  700W", f"0MiB / {hardware.memory:>6}MiB ", "0%      Default "),
            line("", "", "Disabled "),
            rule,
        ]
    return "\n".join(lines) + "\n"


def query(hardware: Hardware) -> str:
    def text(rows: list[Row], indent: int) -> str:
        return "".join(
            f"{' ' * indent}{label}\n{text(value, indent + 4)}"
            if isinstance(value, list)
            else f"{' ' * indent + label:<42}: {value}\n"
            for label, _, value in rows
        )

    cards = "".join(f"GPU {card.bus}\n{text(_card_rows(hardware, card), 4)}\n" for card in hardware.cards)
    head = _head_rows(hardware)
    return f"\n==============NVSMI LOG==============\n\n{text(head[:-1], 0)}\n{text(head[-1:], 0)}{cards}"


def query_xml(hardware: Hardware) -> str:
    def fill(parent: ElementTree.Element, rows: list[Row]) -> None:
        for _, tag, value in rows:
            child = ElementTree.SubElement(parent, tag)
            if isinstance(value, list):
                fill(child, value)
            else:
                child.text = str(value)

    root = ElementTree.Element("nvidia_smi_log")
    fill(root, _head_rows(hardware))
    for card in hardware.cards:
        fill(ElementTree.SubElement(root, "gpu", id=card.bus), _card_rows(hardware, card))
    ElementTree.indent(root, "\t")
    prolog = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
    return f"{prolog}{ElementTree.tostring(root, 'unicode')}\n"


def _head_rows(hardware: Hardware) -> list[Row]:
    return [
        ("Timestamp", "timestamp", time.ctime()),
        ("Driver Version", "driver_version", hardware.driver),
        ("CUDA Version", "cuda_version", CUDA),
        ("Attached GPUs", "attached_gpus", len(hardware.cards)),
    ]


def _card_rows(hardware: Hardware, card: Card) -> list[Row]:
    """An unhealthy card has had an uncorrectable memory error, and waits for a reset."""
    errors, pending = (0, "No") if card.healthy else (1, "Yes")
    status = "Success" if hardware.fabric == "Completed" else "N/A"
    memory = f"{hardware.memory} MiB"
    volatile = [("DRAM Correctable", "dram_correctable", 0), ("DRAM Uncorrectable", "dram_uncorrectable", errors)]
    generations = [("Max", "max_link_gen", 5), ("Current", "current_link_gen", 5)]
    widths = [("Max", "max_link_width", "16x"), ("Current", "current_link_width", "16x")]
    link = [("PCIe Generation", "pcie_gen", generations), ("Link Width", "link_widths", widths)]
    return [
        ("Product Name", "product_name", hardware.product),
        ("Persistence Mode", "persistence_mode", "Enabled"),
        ("MIG Mode", "mig_mode", [("Current", "current_mig", "Enabled" if card.is_in_mig_mode else "Disabled")]),
        ("GPU UUID", "uuid", card.uuid),
        ("VBIOS Version", "vbios_version", "96.00.BC.00.01"),
        ("GPU Recovery Action", "gpu_recovery_action", "None"),
        ("GPU Reset Status", "gpu_reset_status", [("Reset Required", "reset_required", pending)]),
        ("PCI", "pci", [("Bus Id", "pci_bus_id", card.bus), ("GPU Link Info", "pci_gpu_link_info", link)]),
        ("FB Memory Usage", "fb_memory_usage", [("Total", "total", memory), ("Used", "used", "0 MiB")]),
        ("ECC Errors", "ecc_errors", [("Volatile", "volatile", volatile)]),
        ("Remapped Rows", "remapped_rows", [("Pending", "remapped_row_pending", pending)]),
        ("Fabric", "fabric", [("State", "state", hardware.fabric), ("Status", "status", status)]),
        ("Processes", "processes", "None"),
    ]


def main(arguments: list[str]) -> int:
    formats = {"": table, "-L": listing, "-q": query, "-q -x": query_xml, "-s nvlink": links}
    render = formats.get(" ".join(sorted(arguments)))
    if render is None:
        print("This fake nvidia-smi takes no option, -L, -q, -q -x, or nvlink -s.", file=sys.stderr)
        return 2
    hardware = parse(HARDWARE_FILE.read_text()) if HARDWARE_FILE.exists() else None
    # The driver's own container has the folder and no such variable, and sees every card.
    if hardware and (visible := os.environ.get("NVIDIA_VISIBLE_DEVICES", "all")) not in ("all", "void"):
        hardware = replace(hardware, cards=tuple(card for card in hardware.cards if card.uuid in visible.split(",")))
    if hardware is None or not hardware.cards:
        print("No devices were found")
        return 6
    print(hardware.edited(render(hardware)), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
