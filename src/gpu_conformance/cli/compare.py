"""`gpu-conformance compare OLD NEW`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gpu_conformance.cli.options import new_parser
from gpu_conformance.errors import BadInput
from gpu_conformance.report import changelist, ctrf, page, terminal
from gpu_conformance.report.comparison import compare
from gpu_conformance.report.folder import writing
from gpu_conformance.report.scrub import scrubbed


def main(argv: Sequence[str]) -> int:
    description = "Sorts the cases of two runs into regressed, fixed, still failing, no longer run, and new."
    epilog = "Exits 0 if the new run is complete and no worse, 1 if it is not, and 2 for bad input."
    parser = new_parser("compare", description, epilog)
    parser.add_argument("old", metavar="OLD", type=Path, help="the baseline's report.json, or its report folder")
    parser.add_argument("new", metavar="NEW", type=Path, help="the candidate's report.json, or its report folder")
    parser.add_argument("--json", action="store_true", help="print the five lists as JSON instead of the table")
    parser.add_argument("--markdown", metavar="FILE", type=Path, help="also write Markdown for a pull request")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write one page with the evidence")
    options = parser.parse_args(argv)
    old, new = _report(options.old), _report(options.new)
    comparison = compare(scrubbed(ctrf.read(old)), scrubbed(ctrf.read(new)))
    _refuse_clashes([old, new], [path for path in (options.markdown, options.html) if path])
    if options.markdown:
        _save(options.markdown, changelist.as_markdown(comparison))
    if options.html:
        _save(options.html, page.for_comparison(comparison, old.parent, new.parent))
    for warning in comparison.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if options.json:
        for line in changelist.missing_results(comparison):
            print(line, file=sys.stderr)
        print(changelist.as_json(comparison))
    else:
        terminal.show(lambda width, colour: changelist.as_table(comparison, width, colour))
    return comparison.verdict.exit_code


def _report(path: Path) -> Path:
    # Path.is_dir raises without permission. Reading the file then gives a better message.
    return path / "report.json" if os.path.isdir(path) else path  # noqa: PTH112


def _refuse_clashes(reports: list[Path], outputs: list[Path]) -> None:
    used = {os.path.realpath(path): "a report that is being compared" for path in reports}
    for path in outputs:
        if owner := used.get(os.path.realpath(path)):
            raise BadInput(f"{path}: would overwrite {owner}; name another file")
        used[os.path.realpath(path)] = "the Markdown"


def _save(path: Path, text: str) -> None:
    """Writes in place and not through a rename, so that /dev/stdout and $GITHUB_STEP_SUMMARY work."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
