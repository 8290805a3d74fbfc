"""The table that a bare `nvidia-smi` prints."""

import re
from collections.abc import Iterator

from gpu_conformance.diagnose.readers.smi_fields import PCI, pci_address, take_field
from gpu_conformance.diagnose.snapshot import Gpu, Machine

_BANNER = re.compile(r"\| ?NVIDIA-SMI \d")
_DRIVER = re.compile(r"(?:Driver|KMD) Version: ?([\d.]{1,20})")
_ROW = re.compile(rf"\|\s+(\d{{1,3}})\s+(\S.{{0,60}}?)\s+(?:On|Off|N/A|ERR!|TCC|WDDM)\s*\|\s*({PCI})\s")
_ROW_START = re.compile(r"\|\s+\d{1,3}\s+[A-Za-z]")


def read_smi_table(text: str, damage: list[str]) -> Iterator[Machine]:
    for table in _BANNER.split(text)[1:]:
        driver = _DRIVER.search(table[:200])
        machine = Machine("", driver=driver[1] if driver else "")
        indexes, closed, garbled = [], False, False
        for line in (line.strip()[:200] for line in table.splitlines()[1:]):
            if row := _ROW.match(line):
                indexes.append(int(row[1]))
                machine.gpus.append(Gpu(pci_address(row[3]), row[2]))
                uncorrected = line.removesuffix("|").rpartition("|")[2].strip()
                take_field(machine.gpus[-1], "volatile", "uncorrectable", uncorrected)
            if "Processes:" in line or "MIG devices:" in line:
                break
            if machine.gpus and line.startswith("|"):
                closed, garbled = False, garbled or (not row and bool(_ROW_START.match(line)))
                if "ERR!" in line:
                    take_field(machine.gpus[-1], "", "", "ERR!")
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
