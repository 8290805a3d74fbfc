"""What a qualification writes and prints. Each output leads with the same decision."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from gpu_conformance.model.results import Run
from gpu_conformance.model.verdict import THE_RUN, Item, Verdict, decide
from gpu_conformance.qualify.decision import Decision
from gpu_conformance.report import changelist, markdown, page
from gpu_conformance.report.comparison import compare
from gpu_conformance.report.folder import replace_file
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.summary import Section


def write_undecided(folder: Path, cause: str) -> str:
    """Writes "no decision" with its cause, and returns that as Markdown."""
    nothing = Run("", "fake", 0, 0, {}, ())
    text = "\n\n".join(["## GPU conformance: no decision", *markdown.items([cause])]) + "\n"
    verdict = decide((), [Item(THE_RUN, "not shown", cause)])
    replace_file(folder / "decision.json", _as_json("no decision", verdict, reasons=[cause], fixes=[], notes=[]))
    replace_file(folder / "comparison.md", text)
    lead = changelist.DecisionSummary("no decision", [Section("Why", [scrubbed(cause)], "bad")])
    replace_file(folder / "index.html", page.for_comparison(compare(nothing, nothing), folder, folder, lead))
    return text


def write(decision: Decision, notes: Sequence[str], folder: Path) -> None:
    comparison = decision.comparison
    notes, fixes = scrubbed([*decision.remarks, *notes]), scrubbed(decision.fixes)
    coverage = decision.headline.removeprefix("go")
    reasons = scrubbed(list(decision.against) or [f"no case regressed or stopped running{coverage}"])
    sections = [
        Section("Why", reasons, "good" if decision.verdict.has_passed else "bad"),
        Section("What the candidate fixes", fixes, "good"),
        Section("Notes", notes, "quiet"),
    ]
    lead = changelist.DecisionSummary(decision.headline, [section for section in sections if section.items])
    text = changelist.as_markdown(comparison, lead)
    replace_file(folder / "comparison.json", changelist.as_json(comparison))
    replace_file(folder / "comparison.md", text)
    html = page.for_comparison(comparison, folder / "baseline", folder / "candidate", lead)
    replace_file(folder / "index.html", html)
    content = _as_json(decision.word, decision.verdict, reasons=reasons, fixes=fixes, notes=notes)
    replace_file(folder / "decision.json", content)
    markdown.publish(text)
    print(changelist.as_decision(comparison, lead, shutil.get_terminal_size((120, 24)).columns))
    print(f"\nPage: {folder / 'index.html'}")


def _as_json(word: str, verdict: Verdict, **lists: Sequence[str]) -> str:
    return json.dumps({"decision": word, "result": verdict.result, **scrubbed(lists)}, indent=2) + "\n"
