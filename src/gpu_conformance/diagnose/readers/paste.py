"""Cuts pasted text into the outputs of single commands, without prompts, fences and colour codes."""

import re
import textwrap
from dataclasses import dataclass

from gpu_conformance.text import decode, printable

_PROGRAMS = (
    r"(?:sudo|kubectl|k|oc|helm|nvidia-smi|dmesg|journalctl|cat|tail|grep|lspci|ls|ssh|curl|chroot|systemctl"
    r"|ibdev2netdev|ibstat|ibv_devices|nv-fabricmanager)(?:\.exe)?"
)
_BOUNDARY = re.compile(
    r"^(?:"
    r" {0,3}(?:```|~~~).*"
    r"|==== START logs for container \S+ of pod (?P<logs>\S+) ====|==== END logs for .*"
    r"|(?:\([\w.-]{1,40}\) )?\[?[\w.-]{1,40}@(?P<host>[\w.-]{1,253})(?:[: ][^\n$#%]{0,200})?[$#%](?: (?P<typed>.*))?"
    r"|(?:PS [^\n>]{1,200}>|[A-Z]:\\[^\n>]{0,200}>|\$(?= |$)|\u276f|\u279c) ?(?P<plain>.*)"
    rf"|(?:[\w.~/:-]{{0,80}} ?[#%>$+] )(?P<known>{_PROGRAMS}(?: (?!output ).*)?)"
    r"|(?P<bare>(?:(?:microk8s[. ]|sudo )?kubectl (?:get|describe|exec|logs|-)|nvidia-smi(?= -|$)).*)"
    r")$",
    re.M,
)
_REMOTE = re.compile(r"\b(?:ssh (?:\S+@)?([\w][\w.-]*)|(?:exec|logs)\b.{0,200}?\b(nvidia-[a-z0-9.-]+-[a-z0-9]{5})\b)")


@dataclass(frozen=True)
class Block:
    """`origin` is the host in the prompt, or the host or pod that the command reached."""

    text: str
    command: str = ""
    origin: str = ""


def blocks(data: bytes) -> list[Block]:
    text = _unquoted(printable(decode(data)).replace("\xa0", " ").replace("\ufeff", ""))
    found, start, command, origin = [], 0, "", ""
    for boundary in _BOUNDARY.finditer(text):
        found.append(Block(_flush_left(text[start : boundary.start()]), command, origin))
        start = boundary.end()
        if boundary.lastgroup:
            command = boundary["typed"] or boundary["plain"] or boundary["known"] or boundary["bare"] or ""
            remote = _REMOTE.search(command)
            origin = (remote and (remote[1] or remote[2])) or boundary["host"] or boundary["logs"] or ""
            command = "logs" if boundary["logs"] else command
    found.append(Block(_flush_left(text[start:]), command, origin))
    return [block for block in found if block.text or block.command]


def _unquoted(text: str) -> str:
    """Undoes the quoting of a reply, and the indentation of a whole paste."""
    if text.startswith(">") and not re.search(r"^[^>\n]", text, re.M):
        text = re.sub(r"(?m)^> ?", "", text)
    return _flush_left(text)


def _flush_left(text: str) -> str:
    text = text.strip("\n")
    return textwrap.dedent(text).strip("\n") if text[:1].isspace() else text
