"""Finds the known failures in a log or a bare message, and whether each has passed."""

import re

from gpu_conformance.diagnose import signatures
from gpu_conformance.diagnose.scalars import MESSAGE_CHARS, message
from gpu_conformance.diagnose.snapshot import Sighting

_LOG_LINE = re.compile(
    r"[IWEF]\d{4} \d\d:\d\d:|level=\w+ msg=|\"level\":|\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d:"
    r"|^\[ *\d+\.\d+\] |NVRM: |NVIDIA \w+ Installer",
    re.M,
)
_ERROR = re.compile(
    r"\b[EF]\d{4} \d\d:\d\d:|level=(?:error|fatal)|\"level\":\"(?:error|fatal)|\b(?:ERROR|FATAL|Error|panic): "
)
_RECOVERIES = {name: re.compile(pattern) for name, pattern in signatures.RECOVERIES.items()}
_KINDS_OF_ONE_FAILURE = 16
_ENDING_LINES = 3


def read_failures(text: str, source: str) -> list[Sighting]:
    """The last line of each failure."""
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
        sightings.append(Sighting(name, source, _quoted(text, found), details, has_passed))
    return sightings


def read_ending(text: str, source: str) -> list[Sighting]:
    """Of a log with no known failure: the error that it ends with, or an empty line to say that it was read."""
    ending = text[-20 * MESSAGE_CHARS :]
    errors = [line for line in ending.splitlines()[-_ENDING_LINES:] if _ERROR.search(line)]
    errors += re.findall(r"(?m)^panic: .*", ending)  # its stack follows it
    is_log = (
        "\ngoroutine " in ending
        or _LOG_LINE.search(ending)
        or any(each.search(ending) for each in _RECOVERIES.values())
    )
    return [Sighting("", source, message("".join(errors[-1:])))] if is_log else []


def _line_start(text: str, position: int) -> int:
    """A very long line is not taken for one message."""
    earliest = max(position - 2 * MESSAGE_CHARS, 0)
    return max(text.rfind("\n", earliest, position) + 1, earliest)


def _quoted(text: str, found: re.Match[str]) -> str:
    """The lines of the match, or the last of them where they are many."""
    start = _line_start(text, found.start() if found[0].count("\n") < 3 else found.end())
    rest = text[found.end() : found.end() + MESSAGE_CHARS].partition("\n")[0].partition("\\n")[0]
    head = message(text[start : found.end()][-MESSAGE_CHARS:])
    return message(" ".join((head[-600:] + rest).split()))
