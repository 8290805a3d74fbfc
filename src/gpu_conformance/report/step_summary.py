"""summary.md: a run in Markdown, for a pull request or the summary of a GitHub Actions job."""

import os
from pathlib import Path

from gpu_conformance.model.results import Run
from gpu_conformance.progress import say
from gpu_conformance.report import markdown, summary
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of

VARIABLE = "GITHUB_STEP_SUMMARY"
_MAX_ITEMS = 40


def render(run: Run) -> str:
    run = scrubbed(run)
    verdict = verdict_of(run)
    word, _, why = summary.headline(run, verdict).partition(": ")
    blocks = [f"## GPU conformance: {word}", markdown.code(why), markdown.code(summary.gate_line(run))]
    if signed := sign_off_of(run):
        title = signed.headline(has_passed=verdict.has_passed)
        blocks[:1] = [f"## GPU conformance: {title}", markdown.code(signed.identity), f"**{word}**"]
    sections = summary.sections(run, verdict)
    blocks += markdown.sections([section for section in sections if section.is_urgent], _MAX_ITEMS)
    if (table := summary.table(run)).rows:
        versions = {name: info.version for name, info in run.components.items()}
        headings = [markdown.code(f"{name} {versions.get(name, '')}") for name in table.components]
        rows = [[markdown.code(f"{run.target}, {run.gpus} GPUs"), *headings], ["---"] * (1 + len(headings))]
        for profile, cells in table.rows.items():
            rows.append([profile, *(f"**{cell.text}**" if cell.tone == "bad" else cell.text for cell in cells)])
        blocks += ["\n".join(map(markdown.row, rows)), markdown.code("; ".join(table.legend))]
    blocks += markdown.sections([section for section in sections if not section.is_urgent], _MAX_ITEMS)
    return "\n\n".join(filter(None, blocks)) + "\n"


def publish(text: str) -> None:
    """Appends the text to the job summary, if this runs in GitHub Actions."""
    if file := os.environ.get(VARIABLE):
        try:
            with Path(file).open("a", encoding="utf-8") as stream:
                stream.write(text + "\n")
        except OSError as error:
            say(f"cannot write to {VARIABLE}: {error.strerror}")
