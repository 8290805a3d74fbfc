"""The simulated output of hardware probes on a stand-in node, which runs no programs."""

import json
from dataclasses import replace

from gpu_conformance.fakenode import nvml, smi
from gpu_conformance.fakenode.inventory import Hardware


def output(probe: str, hardware: Hardware, peer: Hardware | None = None) -> str:
    match probe:
        case "nvidia-smi":
            given = replace(hardware, cards=tuple(card for card in hardware.cards if card.healthy))
            places = [(card.address, nvml.numa_node(hardware, slot)) for slot, card in enumerate(hardware.cards)]
            printed = "".join(f"/sys/bus/pci/devices/{address}/numa_node:{node}\n" for address, node in places)
            printed += smi.links(given) + smi.query_xml(given)
        case "no-gpu":
            printed = "variable: all\ncards:\n"
        case "dcgm":
            gpus = range(len(hardware.cards))
            results = [{"entity_group": "GPU", "entity_id": gpu, "status": "Pass"} for gpu in gpus]
            tests = [{"name": name, "results": results} for name in ("memory", "diagnostic")]
            category = {"category": "Hardware", "tests": tests}
            printed = json.dumps({"DCGM Diagnostic": {"test_categories": [category]}})
        case "nccl" | "nccl-pair":
            figures = f"9000.0  250.00  {'400.00' if peer else '480.00'}  0"
            printed = "NCCL INFO NET/OFI Selected provider is efa\nNCCL INFO Using network Libfabric\n" if peer else ""
            printed += f"  4294967296  1073741824  float  sum  -1  {figures}  {figures}\n"
            printed += "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 100\n"
        case _:
            printed = ""
    return hardware.edited(peer.edited(printed) if peer else printed)
