"""Runs every rule over a snapshot. No rule does I/O."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.finding import Finding, Observation, Severity, some
from gpu_conformance.diagnose.rules import (
    described,
    evidence,
    hardware,
    known_defects,
    other_devices,
    peers,
    pending,
    readiness,
    stack_pods,
    usage,
)
from gpu_conformance.diagnose.snapshot import Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.model.defects import Defect
from gpu_conformance.text import printable, redacted

EVIDENCE_LINES = 8
LINE_CHARS = 900

_RULES = [
    each.observe
    for each in (hardware, described, peers, stack_pods, readiness, evidence, pending, other_devices, usage)
]
_RANK = {code: rank for rank, code in enumerate(CODES)}


def findings_for(snapshot: Snapshot, known: Iterable[Defect] | None = None) -> list[Finding]:
    """Causes first, and notes after all errors and warnings. `known` defaults to the packaged list of defects."""
    groups: dict[tuple[str, Severity, str], list[Observation]] = defaultdict(list)
    for seen in observations(snapshot, registry.known_defects() if known is None else known):
        groups[seen.code, seen.severity or CODES[seen.code].severity, seen.cause].append(seen)
    order = sorted(groups, key=lambda key: (key[1] == "info", _RANK[key[0]], key[1], key[2]))
    return [_finding(key[1], groups[key]) for key in order]


def observations(snapshot: Snapshot, known: Iterable[Defect] = ()) -> list[Observation]:
    view = View(snapshot)
    of_components = [rule for each in registry.adapters().values() for rule in each.diagnosis_rules]
    found = [seen for rule in (*_RULES, *of_components) for seen in rule(view)]
    if snapshot.seen_before is not None:
        before = set(snapshot.seen_before)
        found = [
            dataclasses.replace(seen, severity="info")
            if CODES[seen.code].lags and seen.identity not in before
            else seen
            for seen in found
        ]
    return [*found, *known_defects.observe(view, found, known)]


def _finding(severity: Severity, group: list[Observation]) -> Finding:
    first, code = group[0], CODES[group[0].code]
    subjects = tuple(_safe(subject) for subject in sorted({seen.subject for seen in group}))
    by_text: dict[str, dict[str, None]] = defaultdict(dict)
    for seen in sorted(group, key=lambda seen: seen.subject):
        by_text[seen.evidence][seen.subject] = None
    lines = [text if len(whom) == len(subjects) else f"{some(whom)}: {text}" for text, whom in by_text.items()]
    next_step = _safe(first.next_step or code.next_step)
    return Finding(first.code, severity, some(subjects), tuple(_first(lines)), next_step, code.summary, subjects)


def _first(lines: list[str]) -> Iterable[str]:
    yield from map(_safe, lines[:EVIDENCE_LINES])
    if len(lines) > EVIDENCE_LINES:
        yield f"and {len(lines) - EVIDENCE_LINES} more"


def _safe(text: str) -> str:
    """One line, so that text from a cluster cannot pose as another finding."""
    line = " ".join(redacted(printable(text[: 4 * LINE_CHARS])).split())
    return line if len(line) <= LINE_CHARS else line[: LINE_CHARS - 3] + "..."
