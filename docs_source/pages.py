"""The generated pages, and the command that writes them."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from docs_source import catalogue, commands, findings, known_defects, track_record, troubleshooting, verdicts
from gpu_conformance import checks
from gpu_conformance.adapter.registry import known_defects as all_defects
from gpu_conformance.errors import BadInput
from gpu_conformance.report import ctrf

ROOT = Path(__file__).parent.parent
VERDICTS = Path("docs_source", "verdicts.jsonl")


def generated(root: Path = ROOT) -> dict[Path, str]:
    reference = root / "docs" / "reference"
    return {
        reference / "commands.md": commands.render(),
        reference / "findings.md": findings.render(),
        reference / "troubleshooting.md": troubleshooting.render(),
        reference / "catalogue.md": catalogue.render(checks.catalogue()),
        reference / "known-defects.md": known_defects.render(all_defects()),
        reference / "track-record.md": track_record.render(all_defects()),
        reference / "verdicts.md": verdicts.render(verdicts.load(root / VERDICTS)),
    }


def main(argv: Sequence[str], root: Path = ROOT) -> int:
    parser = argparse.ArgumentParser(prog="python -m docs_source", description="Writes the generated pages of docs/.")
    parser.add_argument("reports", nargs="*", type=Path, metavar="REPORT", help="a report.json, or its folder, to add")
    try:
        new = [row for path in parser.parse_args(argv).reports for row in _rows(path)]
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    rows = verdicts.merged(verdicts.load(root / VERDICTS), new)
    for row in new:
        print(f"{'added' if row in rows else 'left out, for a fuller or later run'}: {' '.join(row.key)}")
    verdicts.save(root / VERDICTS, rows)
    for path, text in generated(root).items():
        path.write_text(text, encoding="utf-8")
    return 0


def _rows(path: Path) -> list[verdicts.Row]:
    rows = verdicts.rows_of(ctrf.read(path / "report.json" if path.is_dir() else path), checks.catalogue())
    if not rows:
        raise BadInput(f"{path}: no case of the catalogue passed or failed in this run")
    return rows
