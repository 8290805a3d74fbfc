"""What a qualification writes and prints. Each output leads with the same decision."""

import json
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from gpu_conformance.model.results import Run
from gpu_conformance.model.verdict import THE_RUN, Item, Verdict, decide
from gpu_conformance.qualify.decision import Decision
from gpu_conformance.qualify.reuse import EarlierRun, NotReusable
from gpu_conformance.report import changelist, markdown, page
from gpu_conformance.report.comparison import compare
from gpu_conformance.report.folder import replace_file
from gpu_conformance.report.overview import plural
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.summary import Section


def undecided(cause: str) -> str:
    return "\n\n".join(["## GPU conformance: no decision", *markdown.items([cause])]) + "\n"


def baseline_line(earlier: EarlierRun | NotReusable | None) -> str:
    if isinstance(earlier, EarlierRun):
        cases, start = plural(len(earlier.run.cases), "case"), f"{_start_of(earlier):%Y-%m-%d %H:%M} UTC"
        return scrubbed(f"The baseline was reused from {earlier.folder}, where its {cases} ran on {start}.")
    return scrubbed(f"The baseline was not reused: {earlier}.") if earlier else ""


def _start_of(earlier: EarlierRun) -> datetime:
    return datetime.fromtimestamp(round(earlier.run.start), UTC)


def write_undecided(folder: Path, cause: str) -> str:
    """Writes "no decision" with its cause, and returns that as Markdown."""
    nothing = Run("", "fake", 0, 0, {}, ())
    text = undecided(cause)
    verdict = decide((), [Item(THE_RUN, "not shown", cause)])
    replace_file(folder / "decision.json", _as_json("no decision", verdict, reasons=[cause], fixes=[], notes=[]))
    replace_file(folder / "comparison.md", text)
    lead = changelist.DecisionSummary("no decision", [Section("Why", [scrubbed(cause)], "bad")])
    replace_file(folder / "index.html", page.for_comparison(compare(nothing, nothing), folder, folder, lead))
    return text


def write(
    decision: Decision, notes: Sequence[str], folder: Path, earlier: EarlierRun | NotReusable | None = None
) -> None:
    comparison = decision.comparison
    notes, fixes = scrubbed([*decision.remarks, *notes]), scrubbed(decision.fixes)
    coverage = decision.headline.removeprefix("go")
    reasons = scrubbed(list(decision.against) or [f"no case regressed or stopped running{coverage}"])
    sections = [
        Section("Why", reasons, "good" if decision.verdict.has_passed else "bad"),
        Section("What the candidate fixes", fixes, "good"),
        Section("Notes", notes, "quiet"),
    ]
    baseline = baseline_line(earlier)
    lead = changelist.DecisionSummary(decision.headline, [section for section in sections if section.items], baseline)
    text = changelist.as_markdown(comparison, lead)
    replace_file(folder / "comparison.json", changelist.as_json(comparison))
    replace_file(folder / "comparison.md", text)
    html = page.for_comparison(comparison, folder / "baseline", folder / "candidate", lead)
    replace_file(folder / "index.html", html)
    reused = None
    if isinstance(earlier, EarlierRun):
        reused = {
            "folder": str(earlier.folder),
            "start": _start_of(earlier).isoformat(),
            "cases": len(earlier.run.cases),
        }
    notes = [baseline, *notes] if baseline else notes
    content = _as_json(decision.word, decision.verdict, reasons=reasons, fixes=fixes, notes=notes, reused=reused)
    replace_file(folder / "decision.json", content)
    markdown.publish(text)
    print(changelist.as_decision(comparison, lead, shutil.get_terminal_size((120, 24)).columns))
    print(f"\nPage: {folder / 'index.html'}")


def _as_json(word: str, verdict: Verdict, **fields: object) -> str:
    return json.dumps({"decision": word, "result": verdict.result, **scrubbed(fields)}, indent=2) + "\n"
