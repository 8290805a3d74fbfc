"""Pieces of GitHub's Markdown in which text from a cluster stays text."""

import re
from collections.abc import Iterable, Sequence

from gpu_conformance.report.overview import first_line
from gpu_conformance.report.scrub import scrubbed

ITEMS_AT_MOST = 15
_CHARACTERS = 900


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def code(text: str) -> str:
    """A code span. Backslashes would not do: GitHub still turns escaped text into mentions and links."""
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def items(texts: Sequence[str], at_most: int = ITEMS_AT_MOST) -> list[str]:
    """One block with a list, or none."""
    lines = [f"- {code(first_line(scrubbed(text), _CHARACTERS))}" for text in texts[:at_most]]
    lines += [f"- and {len(texts) - at_most} more"] if len(texts) > at_most else []
    return ["\n".join(lines)] if lines else []
