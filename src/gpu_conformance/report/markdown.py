"""Builds GitHub Markdown in which text from a cluster is never read as markup."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gpu_conformance.model.results import Run
from gpu_conformance.progress import say
from gpu_conformance.report import summary
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import first_line
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of
from gpu_conformance.report.summary import Section

_MAX_ITEM_LENGTH = 900
STEP_SUMMARY = "GITHUB_STEP_SUMMARY"
_MAX_ITEMS = 40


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
    return [block for part in lists if part.items for block in (f"### {part.title}", *items(part.items, at_most))]


def render(run: Run) -> str:
    """Returns summary.md, for a pull request or the summary of a GitHub Actions job."""
    run = scrubbed(run)
    verdict = verdict_of(run)
    word, _, why = summary.headline(run, verdict).partition(": ")
    blocks = [f"## GPU conformance: {word}", code(why), code(summary.gate_line(run))]
    if signed := sign_off_of(run):
        title = signed.headline(has_passed=verdict.has_passed)
        blocks[:1] = [f"## GPU conformance: {title}", code(signed.identity), f"**{word}**"]
    lists = summary.sections(run, verdict)
    blocks += sections([section for section in lists if section.is_urgent], _MAX_ITEMS)
    if (table := summary.table(run)).rows:
        versions = {name: info.version for name, info in run.components.items()}
        headings = [code(f"{name} {versions.get(name, '')}") for name in table.components]
        rows = [[code(f"{run.target}, {run.gpus} GPUs"), *headings], ["---"] * (1 + len(headings))]
        for profile, cells in table.rows.items():
            rows.append([profile, *(f"**{cell.text}**" if cell.tone == "bad" else cell.text for cell in cells)])
        blocks += ["\n".join(map(row, rows)), code("; ".join(table.legend))]
    blocks += sections([section for section in lists if not section.is_urgent], _MAX_ITEMS)
    return "\n\n".join(filter(None, blocks)) + "\n"


def publish(text: str) -> None:
    """Appends the text to the job summary, if this runs in GitHub Actions."""
    if file := os.environ.get(STEP_SUMMARY):
        try:
            with Path(file).open("a", encoding="utf-8") as stream:
                stream.write(text + "\n")
        except OSError as error:
            say(f"cannot write to {STEP_SUMMARY}: {error.strerror}")
