"""Builds GitHub Markdown in which text from a cluster is never read as markup."""

import re
from collections.abc import Iterable, Sequence

from gpu_conformance.report.overview import first_line
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.summary import Section

_MAX_ITEM_LENGTH = 900


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def code(text: str) -> str:
    """Returns a code span. Backslashes are not enough: GitHub still turns escaped text into mentions and links."""
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def items(texts: Sequence[str], at_most: int = 15) -> list[str]:
    """Returns one block with a bullet list, or no block if there are no texts."""
    lines = [f"- {code(first_line(scrubbed(text), _MAX_ITEM_LENGTH))}" for text in texts[:at_most]]
    lines += [f"- and {len(texts) - at_most} more"] if len(texts) > at_most else []
    return ["\n".join(lines)] if lines else []


def sections(lists: Iterable[Section], at_most: int = 15) -> list[str]:
    """Returns a heading and a bullet list for each section that has items."""
    return [block for part in lists if part.items for block in (f"### {part.title}", *items(part.items, at_most))]
