"""The indented `Title: value` lines that `kubectl describe` prints."""

import re
from dataclasses import dataclass, field

from gpu_conformance.diagnose import limits

_FIELD = re.compile(r"([\w./ -]{1,253}):(?:[ \t]+(.*))?")
_TITLE = re.compile(r"[A-Z][\w -]{0,40}:(?:[ \t]|$)")


@dataclass
class OutlineLine:
    """A line, and the lines that are indented under it. A line with no colon has only a `value`."""

    title: str = ""
    value: str = ""
    line: str = ""
    children: list["OutlineLine"] = field(default_factory=list)

    def __getitem__(self, title: str) -> "OutlineLine":
        return next((child for child in self.children if child.title == title), OutlineLine())

    def __bool__(self) -> bool:
        return bool(self.line or self.children)

    def lines(self) -> list[str]:
        """Returns the items of a list that begins on the line of its title."""
        return [line for line in (self.value, *(child.line for child in self.children)) if line]

    def pairs(self) -> dict[str, str]:
        return {child.title: child.value for child in self.children if child.title and child.value}

    def labels(self) -> dict[str, str]:
        return {key: value for key, sign, value in (line.partition("=") for line in self.lines()) if sign}


def outline(text: str) -> OutlineLine:
    root = OutlineLine()
    path = [(-1, root)]
    for raw in text.splitlines():
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if not line.strip("."):
            continue
        if not indent and not _TITLE.match(line) and path[-1][1].title == "Message":
            path[-1][1].value += f" {line}"[: max(4000 - len(path[-1][1].value), 0)]  # kubectl does not indent these
            continue
        while indent <= path[-1][0] or len(path) > limits.DOCUMENT_DEPTH:
            path.pop()
        found = _FIELD.fullmatch(line)
        title, value = (found[1], found[2] or "") if found else ("", line)
        path[-1][1].children.append(entry := OutlineLine(title, "" if value == "<none>" else value, line))
        path.append((indent, entry))
    return root
