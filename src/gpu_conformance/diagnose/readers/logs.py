"""Reads logs and bare messages: known failures, Xid errors, versions, and listings of mlx5 devices."""

import re
from collections.abc import Iterator

from gpu_conformance.diagnose import signatures
from gpu_conformance.diagnose.readers.nvidia_smi import PCI, pci_address
from gpu_conformance.diagnose.scalars import MESSAGE_CHARS, message
from gpu_conformance.diagnose.snapshot import LogMatch, NodeReport, Xid

_RECOVERIES = {name: re.compile(pattern) for name, pattern in signatures.RECOVERIES.items()}
_KINDS_OF_ONE_FAILURE = 16
_VERSION = r"(\d{3}\.\d{1,3}(?:\.\d{1,3})?)(?![\d])"
_XID = re.compile(rf"Xid \((?:PCI:)?({PCI})[^)]{{0,40}}\): (\d{{1,4}})")
_OFF_BUS = re.compile(rf"GPU (?:at )?({PCI}):? (?:GPU )?has fallen off the bus")
_MISMATCH = re.compile(rf"interface version {_VERSION} (?:don't|doesn't|does not) match with driver version {_VERSION}")
_MANAGER = re.compile(rf"Fabric Manager version(?: is)? ?:? {_VERSION}", re.I)
_DRIVER = re.compile(
    rf"(?:Kernel Module(?: for \w+)?|installation of NVIDIA driver version|DRIVER_VERSION=) {{0,4}}{_VERSION}"
)
_VALIDATOR = re.compile(r"error code [a-z]|[Ee]rror validating|system not yet initialized|cudaError")
_MLX5_ADDRESS = re.compile(rf"mlx5_core ({PCI})|^({PCI}) .{{0,80}}(?:Mellanox|mlx5_\d|\b15b3:)")
_MLX5_NAME = re.compile(r"\bmlx5_\d{1,3}\b")
_LISTS_MLX5 = re.compile(r"mlx5|mellanox|15b3|infiniband|ibdev2netdev|ibv_devices|ibstat", re.I)
_CLUES = (
    *("NVRM", "abric ", "NVIDIA", "DRIVER_VERSION", "mlx5", "Mellanox", "15b3:", "Successfully configured"),
    *("error code", "rror validating", "not yet initialized", "cudaError", "interface version"),
)


def read_failures(text: str, source: str) -> list[LogMatch]:
    """Returns the last matching line of each known failure."""
    claimed: set[int] = set()
    last: dict[str, dict[tuple[str, ...], re.Match[str]]] = {}
    for signature, found in signatures.matches(text):
        line = _line_start(text, found.end())
        if line not in claimed:
            kinds = last.setdefault(signature.id, {})
            if len(kinds) < _KINDS_OF_ONE_FAILURE or found.groups() in kinds:
                kinds[found.groups()] = max(found, kinds.get(found.groups(), found), key=re.Match.end)
            claimed.add(line)
    sightings = []
    for name, found in ((name, found) for name, kinds in last.items() for found in kinds.values()):
        recovery = _RECOVERIES.get(signatures.table()[name].cleared_by)
        has_passed = bool(recovery and recovery.search(text, found.end()))
        details = {key: message(value) for key, value in found.groupdict().items()}
        sightings.append(LogMatch(name, source, _quoted(text, found), details, has_passed))
    return sightings


def _line_start(text: str, position: int) -> int:
    """The search is limited, so that a very long line does not count as one message."""
    earliest = max(position - 2 * MESSAGE_CHARS, 0)
    return max(text.rfind("\n", earliest, position) + 1, earliest)


def _quoted(text: str, found: re.Match[str]) -> str:
    """Returns the lines of the match, or only the last if there are more than three."""
    start = _line_start(text, found.start() if found[0].count("\n") < 3 else found.end())
    rest = text[found.end() : found.end() + MESSAGE_CHARS].partition("\n")[0].partition("\\n")[0]
    head = message(text[start : found.end()][-MESSAGE_CHARS:])
    return message(" ".join((head[-600:] + rest).split()))


def read_node_log(text: str, command: str = "") -> NodeReport | None:
    machine = NodeReport("")
    addresses: set[str] = set()
    names: set[str] = set()
    xids: dict[tuple[int, str], Xid] = {}
    for line in _lines_with_clues(text):
        if found := _XID.search(line) or _OFF_BUS.search(line):
            xid = Xid(int(found[2]) if found.re is _XID else 79, pci_address(found[1]), message(line))
            xids[xid.number, xid.address] = xid
        elif found := _MISMATCH.search(line):
            machine.fabric_manager, machine.logged_driver = found.groups()
        elif found := _MANAGER.search(line):
            # The driver that an earlier start complained of may have been replaced since.
            machine.logged_driver = "" if machine.fabric_manager not in ("", found[1]) else machine.logged_driver
            machine.fabric_manager = found[1]
        elif found := _DRIVER.search(line):
            machine.logged_driver = found[1]
        elif "Successfully configured all the available" in line:
            machine.logged_driver = machine.fabric_manager or machine.logged_driver
        elif _VALIDATOR.search(line):
            machine.validator_errors = [message(line)]
        elif (found := _MLX5_ADDRESS.search(line)) and "Virtual Function" not in line and "PCI bridge" not in line:
            addresses.add(pci_address(found[1] or found[2]))
        names.update(_MLX5_NAME.findall(line))
    if "drivers/mlx5_core" in command:
        addresses.update(map(pci_address, re.findall(r"\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b", text)))
    if addresses or names or (_LISTS_MLX5.search(command) and not text.strip()):
        machine.mlx5 = sorted(addresses or names)
    machine.xids = list(xids.values())
    return None if machine == NodeReport("") else machine


def _lines_with_clues(text: str) -> Iterator[str]:
    """A bundle holds gigabytes of logs, and `find` scans them far faster than a regular expression does."""
    lines = set()
    for clue in _CLUES:
        end = 0
        while (at := text.find(clue, end)) >= 0:
            start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) % (len(text) + 1)
            lines.add((start, end))
    return (text[start:end].strip()[:1000] for start, end in sorted(lines))
