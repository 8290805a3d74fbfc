"""Runs every rule over a snapshot. No rule does I/O."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose import chain
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.finding import Finding, Observation, Severity, some
from gpu_conformance.diagnose.rules import (
    described,
    evidence,
    fragments,
    hardware,
    known_defects,
    logs,
    messages,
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

_OF_NODES = (hardware, logs, described, peers, stack_pods, readiness)
_OF_WORK = (messages, fragments, pending, other_devices, usage)
_RULES = [each.observe for each in (*_OF_NODES, *_OF_WORK, evidence)]
_RANK = {code: rank for rank, code in enumerate(CODES)}


def findings_for(snapshot: Snapshot, known: Iterable[Defect] | None = None) -> list[Finding]:
    """Causes first, each with its consequences, and notes last. `known` defaults to the packaged list of defects."""
    view = View(snapshot)
    return gathered(view, observations(view, registry.known_defects() if known is None else known))


def gathered(view: View, found: Iterable[Observation]) -> list[Finding]:
    groups: dict[tuple[str, Severity, str], list[Observation]] = defaultdict(list)
    for seen in found:
        groups[seen.code, seen.severity or CODES[seen.code].severity, seen.cause].append(seen)
    order = sorted(groups, key=lambda key: (key[1] == "info", _RANK[key[0]], key[1], key[2]))
    causes = chain.causes(view, [groups[key] for key in order], [key[1] == "error" for key in order])
    places = sorted((at if cause is None else cause, cause is not None, at) for at, cause in enumerate(causes))
    return [
        _finding(order[at][1], groups[order[at]], order[root][0] if follows else "") for root, follows, at in places
    ]


def observations(view: View, known: Iterable[Defect] = ()) -> list[Observation]:
    of_components = [rule for each in registry.adapters().values() for rule in each.diagnosis_rules]
    snapshot, found = view.snapshot, _most_telling([seen for rule in (*_RULES, *of_components) for seen in rule(view)])
    if snapshot.seen_before is not None:
        before = set(snapshot.seen_before)
        found = [
            dataclasses.replace(seen, severity="info")
            if CODES[seen.code].lags and seen.identity not in before
            else seen
            for seen in found
        ]
    return [*found, *known_defects.observe(view, found, known)]


def _most_telling(found: list[Observation]) -> list[Observation]:
    """A bare symptom gives way to any reason, and thin input is only a note once it has given an answer."""
    answers = [seen for seen in found if seen.code not in evidence.CODES]
    explained = {seen.subject for seen in answers if seen.summary or not seen.vague}
    return [
        dataclasses.replace(seen, severity="info") if answers and seen.code == "too-little-evidence" else seen
        for seen in found
        if seen.summary or not seen.vague or seen.subject not in explained
    ]


def _finding(severity: Severity, group: list[Observation], caused_by: str) -> Finding:
    first, code = group[0], CODES[group[0].code]
    subjects = tuple(safe(subject) for subject in sorted({seen.subject for seen in group}))
    by_text: dict[str, dict[str, None]] = defaultdict(dict)
    for seen in sorted(group, key=lambda seen: seen.subject):
        by_text[seen.evidence][seen.subject] = None
    lines = [text if len(whom) == len(subjects) else f"{some(whom)}: {text}" for text, whom in by_text.items()]
    next_step, summary = safe(first.next_step or code.next_step), safe(first.summary or code.summary)
    return Finding(first.code, severity, some(subjects), tuple(_first(lines)), next_step, summary, subjects, caused_by)


def _first(lines: list[str]) -> Iterable[str]:
    yield from map(safe, lines[:EVIDENCE_LINES])
    if len(lines) > EVIDENCE_LINES:
        yield f"and {len(lines) - EVIDENCE_LINES} more"


def safe(text: str) -> str:
    """One line, so that text from a cluster cannot pose as another finding."""
    line = " ".join(redacted(printable(text[: 4 * LINE_CHARS])).split())
    return line if len(line) <= LINE_CHARS else line[: LINE_CHARS - 3] + "..."
