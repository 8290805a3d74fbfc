"""What a qualification writes and prints. Each output leads with the same decision."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from gpu_conformance.model.results import Run
from gpu_conformance.model.verdict import Item, Verdict, decide
from gpu_conformance.qualify.decision import Decision
from gpu_conformance.report import changelist, markdown, page, step_summary
from gpu_conformance.report.comparison import compare
from gpu_conformance.report.folder import replace_file
from gpu_conformance.report.scrub import scrubbed


def write_undecided(folder: Path, cause: str) -> str:
    """Returns the Markdown."""
    nothing = Run("", "fake", 0, 0, {}, ())
    text = "\n\n".join(["## GPU conformance: no decision", *markdown.items([cause])]) + "\n"
    replace_file(
        folder / "decision.json",
        _as_json("no decision", decide((), [Item("the run", "not shown", cause)]), [cause], []),
    )
    replace_file(folder / "comparison.md", text)
    html = page.for_comparison(compare(nothing, nothing), folder, folder, ("no decision", [cause]))
    replace_file(folder / "index.html", html)
    return text


def write(decision: Decision, notes: Sequence[str], folder: Path) -> None:
    comparison = decision.comparison
    notes = scrubbed([*notes, *decision.races])
    coverage = decision.headline.removeprefix("go")
    reasons = scrubbed(list(decision.against) or [f"no case regressed or stopped running{coverage}"])
    lead = (decision.headline, [*reasons, *notes])
    text = changelist.as_markdown(comparison, lead)
    replace_file(folder / "comparison.json", changelist.as_json(comparison))
    replace_file(folder / "comparison.md", text)
    replace_file(
        folder / "index.html", page.for_comparison(comparison, folder / "baseline", folder / "candidate", lead)
    )
    replace_file(folder / "decision.json", _as_json(decision.word, decision.verdict, reasons, notes))
    step_summary.publish(text)
    table = changelist.as_table(comparison, shutil.get_terminal_size((120, 24)).columns, False, concludes=False)
    lines = [f"Decision: {decision.headline}", "", table, *notes, f"Page: {folder / 'index.html'}", ""]
    print("\n".join([*lines, f"{decision.word}:", *(f"  {reason}" for reason in reasons)]))


def _as_json(word: str, verdict: Verdict, reasons: Sequence[str], notes: Sequence[str]) -> str:
    content = {"decision": word, "result": verdict.result, "reasons": scrubbed(reasons), "notes": scrubbed(notes)}
    return json.dumps(content, indent=2) + "\n"
