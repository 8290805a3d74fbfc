"""The output of `nvidia-smi`: the table, `-q` and `-q -x`. It may be cut short or garbled."""

import html
import re
from collections.abc import Iterator

from gpu_conformance.diagnose.scalars import message
from gpu_conformance.diagnose.snapshot import Gpu, NodeReport
from gpu_conformance.rules.hardware import card_health

PCI = r"(?:[0-9A-Fa-f]{4,8}:)?[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(?:\.[0-7])?"
_QUERY_BANNER = re.compile(r"^[ \t]{0,16}={3,20}NVSMI LOG=+", re.M)
_QUERY_MARKER = re.compile(
    rf"^[ \t]{{0,16}}(?:Attached GPUs[ \t]*:|(?:GPU {PCI}|(?:GPU )?Fabric|Remapped Rows)[ \t]*$)", re.M
)
_GPU = re.compile(rf"GPU ({PCI})")
_FIELD = re.compile(r":(?:\s|$)")
_FABRIC_STATES = ("n/a", "completed", "in progress", "not started", "not supported")
_TAG = re.compile(rf"<gpu id=[\"']({PCI})[\"'] ?>|<(\w{{1,80}})>(?:([^<]{{0,200}})</\2>)?")
_TABLE_BANNER = re.compile(r"\| ?NVIDIA-SMI \d")
_DRIVER = re.compile(r"(?:Driver|KMD) Version: ?([\d.]{1,20})")
_ROW = re.compile(rf"\|\s+(\d{{1,3}})\s+(\S.{{0,60}}?)\s+(?:On|Off|N/A|ERR!|TCC|WDDM)\s*\|\s*({PCI})\s")
_ROW_START = re.compile(r"\|\s+\d{1,3}\s+[A-Za-z]")


def read_smi_query(text: str, damage: list[str]) -> Iterator[NodeReport]:
    """Reads `nvidia-smi -q`, whole or in pieces such as the output of `grep -A 2 Fabric`."""
    for report in _QUERY_BANNER.split(text):
        if _QUERY_MARKER.search(report):
            machine = _query_report(report, damage)
            if machine.gpus or machine.gpu_count is not None:
                yield machine


def _query_report(text: str, damage: list[str]) -> NodeReport:
    """Uses the headings and not the indentation, which pasting often loses."""
    machine, section, lengths = NodeReport(""), "", []
    for line in text.splitlines():
        label, *rest = _FIELD.split(line.strip()[:300], 1)
        key, value = "_".join(label.lower().split()), "".join(rest).strip()
        if heading := _GPU.fullmatch(label):
            machine.gpus.append(Gpu(pci_address(heading[1])))
            lengths.append(0)
        elif not rest:
            section = card_health.section_under(section, key) if key else section
            # A pasted block has no `GPU <address>` line above it, so each repeat of the block is the next GPU.
            is_next = not machine.gpus or (key != "remapped_rows" and machine.gpus[-1].fabric_state)
            if key in ("fabric", "gpu_fabric", "remapped_rows") and is_next:
                machine.gpus.append(Gpu())
                lengths.append(0)
        else:
            _record(machine, section, key, value)
        if lengths and key and "processes" not in (section, key):
            lengths[-1] += 1
    if machine.gpu_count is not None and len(machine.gpus) < machine.gpu_count:
        found = len(machine.gpus)
        damage.append(f"nvidia-smi counts {machine.gpu_count} GPUs, and the text holds {found}: it is cut short")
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


def _ends_early(text: str, machine: NodeReport, lengths: list[int]) -> bool:
    if len(lengths) > 1:
        return lengths[-1] < 0.9 * min(lengths[:-1]) and bool(machine.gpus[-1].address)
    return "Product Brand" in text and "Processes" not in text


def read_smi_xml(text: str, damage: list[str]) -> Iterator[NodeReport]:
    """Scans for tags. Unlike an XML parser, that reads on past damage and never expands a declared entity."""
    for report in text.split("<nvidia_smi_log>")[1:]:
        machine, section = NodeReport(""), ""
        for tag in _TAG.finditer(report):
            address, key, value = tag.groups()
            if address:
                machine.gpus.append(Gpu(pci_address(address)))
            elif value is None:
                section = card_health.section_under(section, key)
            else:
                _record(machine, section, key, html.unescape(value.strip()))
        if "</nvidia_smi_log>" not in report or len(machine.gpus) < (machine.gpu_count or 0):
            damage.append(f"nvidia-smi's XML is cut short or garbled; it holds {len(machine.gpus)} GPUs")
        if machine.gpus or machine.gpu_count is not None:
            yield machine


def read_smi_table(text: str, damage: list[str]) -> Iterator[NodeReport]:
    for table in _TABLE_BANNER.split(text)[1:]:
        driver = _DRIVER.search(table[:200])
        machine = NodeReport("", driver=driver[1] if driver else "")
        indexes, closed, garbled = [], False, False
        for line in (line.strip()[:200] for line in table.splitlines()[1:]):
            if row := _ROW.match(line):
                indexes.append(int(row[1]))
                machine.gpus.append(Gpu(pci_address(row[3]), row[2]))
                uncorrected = line.removesuffix("|").rpartition("|")[2].strip()
                _record_gpu_field(machine.gpus[-1], "volatile", "uncorrectable", uncorrected)
            if "Processes:" in line or "MIG devices:" in line:
                break
            if machine.gpus and line.startswith("|"):
                closed, garbled = False, garbled or (not row and bool(_ROW_START.match(line)))
                if "ERR!" in line:
                    _record_gpu_field(machine.gpus[-1], "", "", "ERR!")
            elif machine.gpus and line.startswith("+-"):
                closed = True
        if closed and not garbled and indexes == list(range(len(indexes))):
            machine.gpu_count = len(indexes)
            # Each row ends with the same rule as the table, so only the list of processes proves that none is cut off.
            machine.may_have_more = "Processes:" not in table
        else:
            damage.append(f"nvidia-smi's table is cut short or garbled, so it may list more GPUs than {len(indexes)}")
        if machine.gpus:
            yield machine


def pci_address(text: str) -> str:
    """Normalizes the spellings that nvidia-smi, lspci and the kernel use to the form `0000:19:00.0`."""
    *domain, bus, rest = text.lower().split(":")
    return f"{int(domain[0], 16) if domain else 0:04x}:{bus}:{rest if '.' in rest else rest + '.0'}"


def _record(machine: NodeReport, section: str, key: str, value: str) -> None:
    """`key` is a field of the text or XML form in snake case, and `section` is the heading right above it."""
    if key == "attached_gpus" and re.fullmatch(r"[0-9]{1,4}", value):
        machine.gpu_count = int(value)
    elif key == "driver_version" and not machine.gpus:
        machine.driver = message(value)
    elif machine.gpus:
        _record_gpu_field(machine.gpus[-1], section, key, value)


def _record_gpu_field(gpu: Gpu, section: str, key: str, value: str) -> None:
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
