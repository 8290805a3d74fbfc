"""Works out which node each report is about, and merges the reports of one node."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.readers.logs import read_node_log
from gpu_conformance.diagnose.readers.nvidia_smi import read_smi_query, read_smi_table, read_smi_xml
from gpu_conformance.diagnose.snapshot import NodeReport, Snapshot
from gpu_conformance.kube import objects

_SUFFIX = re.compile(r"(\.(txt|log|xml|out|md|gz|bz2|xz|previous))+$", re.I)
_TOPIC = (
    r"(?:gpu_device_usage|gpu_operand_pod|nvidia-bug-report|nvidia[-_]?smi|smi|(?:nv-|nvidia-)?fabric[-_]?manager|fabric"
    r"|dmesg|kern|kernel|syslog|journal|driver|lspci|mlx5|fm)(?:[-_.]{1,2}[qx]\b)*"
)
_FORM = r"(?:query|table|xml|qx|output|logs?)"
_TOPICS = re.compile(rf"^(?:{_TOPIC}(?:[-_. ]+|$))+(?:{_FORM}$)?|(?:(?:^|[-_. ])(?:{_TOPIC}|{_FORM}))+$", re.I)


@dataclass(frozen=True)
class UnnamedReport:
    """`origin` is a host or pod named in the text. It is used if the file has several, or its name gives no node."""

    machine: NodeReport
    path: str
    origin: str = ""
    prefer_origin: bool = False
    repeat: int = 0


def read_machines(text: str, log_text: str, command: str, damage: list[str]) -> list[list[NodeReport]]:
    """Returns the reports found in the text, in one list per form of output."""
    log = read_node_log(log_text, command)
    forms = [list(reader(text, damage)) for reader in (read_smi_query, read_smi_xml, read_smi_table)]
    return [*forms, [log] if log else []]


def add_readings(snapshot: Snapshot, readings: list[UnnamedReport]) -> None:
    node_names = _node_names(snapshot)
    machines = {machine.name: machine for machine in snapshot.machines}
    for reading in readings:
        name = _name(reading, node_names) + (f" (report {reading.repeat + 1})" if reading.repeat else "")
        _join(machines.setdefault(name, NodeReport(name)), reading.machine)
    snapshot.machines = list(machines.values())


def _node_names(snapshot: Snapshot) -> dict[str, str]:
    """Maps each name that identifies a node to that node: its own name, its short host name, and its pods' names."""
    nodes = [objects.name(obj) for obj in snapshot.objects if types.type_of(obj) == types.NODE]
    nodes += [row.node for row in snapshot.pod_rows if row.node]
    pods = {objects.name(obj): objects.node_of(obj) for obj in snapshot.objects if types.type_of(obj) == types.POD}
    pods |= {row.name: row.node for row in snapshot.pod_rows if row.node}
    names = pods | {node.partition(".")[0]: node for node in nodes} | {node: node for node in nodes}
    return {name: node for name, node in names.items() if node}


def _name(reading: UnnamedReport, node_names: dict[str, str]) -> str:
    path = PurePosixPath(reading.path.replace("\\", "/"))
    stem = _SUFFIX.sub("", path.name)[:300]
    own, origin = _TOPICS.sub("", stem), reading.origin.rpartition("/")[2]
    if origin and reading.prefer_origin:
        return node_names.get(origin, origin)
    known = next((node_names[name] for name in (stem, own, origin, path.parent.name) if name in node_names), "")
    return known or (own if own != "stdin" else "") or origin or path.parent.name or stem


def _join(machine: NodeReport, more: NodeReport) -> None:
    if more.gpu_count is not None and (machine.gpu_count is None or not more.may_have_more):
        machine.gpu_count, machine.may_have_more = more.gpu_count, more.may_have_more
    machine.driver = more.driver or machine.driver
    machine.logged_driver = more.logged_driver or machine.logged_driver
    machine.fabric_manager = more.fabric_manager or machine.fabric_manager
    machine.xids += more.xids
    machine.sightings += more.sightings
    machine.validator_errors += more.validator_errors
    if more.mlx5 is not None:
        machine.mlx5 = sorted({*(machine.mlx5 or ()), *more.mlx5})
    by_address = {gpu.address: gpu for gpu in machine.gpus if gpu.address}
    for gpu in more.gpus:
        if not (known := by_address.get(gpu.address)):
            machine.gpus.append(gpu)
            continue
        known.product = gpu.product if "..." in known.product or not known.product else known.product
        for name in ("fabric_state", "fabric_status", "fabric_health"):
            setattr(known, name, getattr(gpu, name) or getattr(known, name))
        for name in ("resets", "slowdowns", "errors"):
            setattr(known, name, sorted({*getattr(known, name), *getattr(gpu, name)}))
