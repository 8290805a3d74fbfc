"""Builders of the text that people attach to a ticket."""

import codecs
import json
import textwrap
from dataclasses import replace

import yaml

from gpu_conformance.diagnose.readers.files import read_sources
from gpu_conformance.diagnose.readers.sources import Source
from gpu_conformance.fakenode import smi
from gpu_conformance.fakenode.inventory import Hardware

PROCESSES = "\n+------------------+\n| Processes:       |\n+------------------+\n"
MISMATCH = "fabric manager NVIDIA GPU driver interface version 570.86.15 don't match with driver version 580.126.20.\n"
POD_TABLE = """\
NAME                              READY   STATUS       RESTARTS        AGE   IP          NODE   NOMINATED NODE
nvidia-cuda-validator-7xk2p       0/1     Init:Error   4 (50s ago)     2m    10.0.1.7    n2     <none>
nvidia-driver-daemonset-b8r4c     1/1     Running      0               3d4h  10.0.1.2    n2     <none>
nvidia-operator-validator-q9z5m   0/1     Init:Error   212 (5m8s ago)  3d4h  10.0.1.5    n2     <none>
nvidia-operator-validator-d2v6w   1/1     Running      0               3d4h  10.0.2.5    n1     <none>
"""
PASTES = {
    "fence": lambda text: f"Here is what I get:\n\n```console\n{text}\n```\n\nAny idea?",
    "prompt": lambda text: f"me@laptop:~$ ./collect.sh\n{text}\nme@laptop:~$ ",
    "root prompt": lambda text: f"# kubectl get all\n{text}",
    "powershell": lambda text: f"PS C:\\Users\\me> .\\collect.ps1\n{text}\nPS C:\\Users\\me>",
    "colour": lambda text: "\n".join(f"\x1b[1;32m{line}\x1b[0m" for line in text.splitlines()),
    "indent": lambda text: textwrap.indent(text, "    "),
    "quote": lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    "trailing blanks": lambda text: "\n\n" + text.replace("\n", "  \n") + "\n\n",
    "no-break spaces": lambda text: text.replace("  ", "\xa0 "),
}
SAVES = {
    "utf-8": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


def hardware(lost=(), **changes):
    whole = Hardware.of_profile("any", "b200", 8)
    return replace(whole, cards=tuple(card for slot, card in enumerate(whole.cards) if slot not in lost), **changes)


def query(lost=(), **changes):
    return smi.query(hardware(lost, **changes))


def table(lost=(), **changes):
    return smi.table(hardware(lost, **changes)) + PROCESSES


def xml(lost=(), **changes):
    return smi.query_xml(hardware(lost, **changes))


def lspci(count):
    return "".join(f"{0x40 + n:x}:00.0 Infiniband controller: Mellanox Technologies MT2910\n" for n in range(count))


def xid(number):
    return f"[  812.4] NVRM: Xid (PCI:0000:1b:00): {number}, pid=4021, name=python, details\n"


def as_json(items):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def as_yaml(items):
    return yaml.safe_dump(json.loads(as_json(items)))


def files(**texts):
    """Each keyword names a file, and so a node."""
    return read_sources(
        Source(f"{name}.txt", text if isinstance(text, bytes) else text.encode(), named=True)
        for name, text in texts.items()
    )
