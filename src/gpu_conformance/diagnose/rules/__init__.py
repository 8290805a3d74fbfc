"""Runs every rule over a snapshot. No rule does I/O."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose import chain
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.finding import Finding, Severity, Symptom, some
from gpu_conformance.diagnose.rules import (
    evidence,
    hardware,
    known_defects,
    messages,
    other_devices,
    peers,
    pending,
    stack,
    usage,
)
from gpu_conformance.diagnose.snapshot import Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.model.defects import Defect
from gpu_conformance.text import printable, redacted

EVIDENCE_LINES = 8
LINE_CHARS = 900

_RULES = (
    hardware.in_node_reports,
    messages.in_logs,
    hardware.in_node_objects,
    peers.observe,
    stack.failing_pods,
    stack.unavailable_deployments,
    stack.unserved_webhooks,
    messages.in_statuses,
    messages.in_fragments,
    pending.observe,
    other_devices.observe,
    usage.observe,
    evidence.observe,
)
_RANK = {code: rank for rank, code in enumerate(CODES)}


def findings_for(snapshot: Snapshot, known: Iterable[Defect] | None = None) -> list[Finding]:
    """Returns causes first, each followed by its effects, and notes last. `known` defaults to the packaged defects."""
    view = View(snapshot)
    return gathered(view, observations(view, registry.known_defects() if known is None else known))


def gathered(view: View, found: Iterable[Symptom]) -> list[Finding]:
    groups: dict[tuple[str, Severity, str], list[Symptom]] = defaultdict(list)
    for seen in found:
        groups[seen.code, seen.severity or CODES[seen.code].severity, seen.cause].append(seen)
    order = sorted(groups, key=lambda key: (key[1] == "info", _RANK[key[0]], key[1], key[2]))
    causes = chain.causes(view, [groups[key] for key in order], [key[1] == "error" for key in order])
    places = sorted((index if cause is None else cause, cause is not None, index) for index, cause in enumerate(causes))
    return [
        _finding(order[index][1], groups[order[index]], order[root][0] if follows else "")
        for root, follows, index in places
    ]


def observations(view: View, known: Iterable[Defect] = ()) -> list[Symptom]:
    component_rules = [rule for adapter in registry.adapters().values() for rule in adapter.diagnosis_rules]
    found = _most_informative([seen for rule in (*_RULES, *component_rules) for seen in rule(view)])
    if view.snapshot.seen_before is not None:
        before = set(view.snapshot.seen_before)
        found = [
            dataclasses.replace(seen, severity="info")
            if CODES[seen.code].lags and seen.identity not in before
            else seen
            for seen in found
        ]
    return [*found, *known_defects.observe(view, found, known)]


def _most_informative(found: list[Symptom]) -> list[Symptom]:
    """Drops a vague observation if its subject has a better one. Sparse input is only a note if it gave a finding."""
    answers = [seen for seen in found if seen.code not in evidence.CODES]
    explained = {seen.subject for seen in answers if seen.summary or not seen.vague}
    return [
        dataclasses.replace(seen, severity="info") if answers and seen.code == "too-little-evidence" else seen
        for seen in found
        if seen.summary or not seen.vague or seen.subject not in explained
    ]


def _finding(severity: Severity, group: list[Symptom], caused_by: str) -> Finding:
    first, code = group[0], CODES[group[0].code]
    subjects = tuple(safe_line(subject) for subject in sorted({seen.subject for seen in group}))
    by_text: dict[str, dict[str, None]] = defaultdict(dict)
    for seen in sorted(group, key=lambda seen: seen.subject):
        by_text[seen.evidence][seen.subject] = None
    lines = [text if len(whom) == len(subjects) else f"{some(whom)}: {text}" for text, whom in by_text.items()]
    shown = [safe_line(line) for line in lines[:EVIDENCE_LINES]]
    if len(lines) > EVIDENCE_LINES:
        shown.append(f"and {len(lines) - EVIDENCE_LINES} more")
    next_step, summary = safe_line(first.next_step or code.next_step), safe_line(first.summary or code.summary)
    return Finding(first.code, severity, some(subjects), tuple(shown), next_step, summary, subjects, caused_by)


def safe_line(text: str) -> str:
    """Returns one redacted line, so that text from a cluster cannot pose as another finding."""
    line = " ".join(redacted(printable(text[: 4 * LINE_CHARS])).split())
    return line if len(line) <= LINE_CHARS else line[: LINE_CHARS - 3] + "..."
