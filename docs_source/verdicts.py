"""Renders docs/reference/verdicts.md, and the data file that real reports feed."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from docs_source.markdown import page, table
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import Check
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import Case, Run
from gpu_conformance.versions import number

_TEXT = """\
Each row is a real run of the current catalogue. A release or target with no row has no current verdict.
[Reports](reports.md#verdicts) defines the verdicts, and [own builds](../how-to/own-builds.md) the sources.
A failed check in italics is a [known defect](known-defects.md)."""


@dataclass(frozen=True)
class Row:
    component: str
    version: str
    target: str
    gpus: str
    source: str
    verdict: str
    counts: dict[str, int]
    """The number of cases with each status."""
    of: int
    """The number of this component's cases in the catalogue."""
    failed: list[str]
    known: list[str]
    """The failed cases that are known defects."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.component, self.version, self.target, self.gpus, self.source

    @property
    def cases(self) -> int:
        return sum(self.counts.values())


def rows_of(run: Run, checks: Sequence[Check]) -> list[Row]:
    """Returns a row for each tested component. Only the cases of `--profile all` count."""
    rows = []
    for name, info in run.components.items():
        plain = [check for check in checks if Ability.STAND_IN_NODES not in check.abilities]
        own = {(check.id, form) for check in plain for component, form in check.cases if component == name}
        cases = [case for case in run.cases if case.component == name and (case.id, case.suffix) in own]
        if cases and run.verdict(name) != "not-tested":
            failed = [case for case in cases if case.status == "failed"]
            row = Row(
                *(name, info.version, run.target, run.gpus, info.source, run.verdict(name)),
                counts=dict(sorted(Counter(case.status for case in cases).items())),
                of=len(own),
                failed=sorted(_title(case) for case in failed),
                known=sorted(_title(case) for case in failed if case.known_defect),
            )
            rows.append(row)
    return rows


def _title(case: Case) -> str:
    return "-".join(filter(None, (case.id, case.suffix)))


def merged(old: Iterable[Row], new: Iterable[Row]) -> list[Row]:
    rows = {row.key: row for row in old}
    for row in new:
        if row.key not in rows or row.cases >= min(row.of, rows[row.key].cases):
            rows[row.key] = row
    return sorted(rows.values(), key=lambda row: (list(adapters()).index(row.component), number(row.version), row.key))


def load(file: Path) -> list[Row]:
    return [Row(**json.loads(line)) for line in file.read_text(encoding="utf-8").splitlines()]


def save(file: Path, rows: Iterable[Row]) -> None:
    file.write_text("".join(json.dumps(asdict(row)) + "\n" for row in rows), encoding="utf-8")


def render(rows: Sequence[Row]) -> str:
    head = ("Component", "Version", "Target", "GPUs", "Source", "Verdict", "Cases", "Results", "Failed checks")
    body = table(head, map(_cells, rows)) if rows else "No run has been added."
    return page("Verdicts", "docs_source/verdicts.jsonl", _TEXT, body)


def _cells(row: Row) -> tuple[str, ...]:
    held = f"all {row.of}" if row.cases >= row.of else f"only {row.cases} of {row.of}"
    statuses = [status for status in ("passed", "failed", "skipped", "other") if status in row.counts]
    results = ", ".join(f"{row.counts[status]} {status}" for status in statuses)
    failed = ", ".join(f"*{check}*" if check in row.known else check for check in row.failed)
    return (*row.key, f"`{row.verdict}`", held, results, failed)
