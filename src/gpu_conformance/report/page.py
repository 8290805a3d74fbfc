"""Renders index.html for a run or a comparison, as one file that loads nothing else."""

import base64
import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gpu_conformance.model.results import SEVERITIES, Case, QueueResult, Run
from gpu_conformance.profiles import PROFILES
from gpu_conformance.report import changelist, chart, cncf, evidence, measurements, outcome, summary
from gpu_conformance.report.actions import for_known_defects
from gpu_conformance.report.comparison import KINDS, Change, Comparison
from gpu_conformance.report.overview import by_reason, cause_of, component_results, first_line, plural
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import sign_off_of

_CODE_OR_CASE = re.compile(r"(`[^`\n]+`|\b[A-Z]+-\d+-[\w./-]*\w)")
_QUEUE_MEASURES = ("alone", "together", "taken back", "at most")
_MAX_DEPTH = 12


@dataclass(frozen=True)
class Entry:
    case: Case
    report_folder: Path
    anchor: str
    detailed: bool
    change: Change | None = None


def for_run(run: Run, folder: Path) -> str:
    run = scrubbed(run)
    cases = sorted(run.cases, key=lambda case: case.name)
    cases.sort(key=lambda case: (case.status != "failed", case.excused or bool(case.known_defect)))
    entries = [Entry(case, folder, f"case-{at}", case.status in ("failed", "other")) for at, case in enumerate(cases)]
    verdict, signed = outcome.verdict_of(run), sign_off_of(run)
    context = {
        "run": run,
        "has_passed": verdict.has_passed,
        "headline": summary.headline(run, verdict),
        "gate": summary.gate_line(run),
        # A sign-off lists the failures of nodes separately.
        "new_failures": [case for case in cases if case.is_new_failure and not (signed and signed.covers(case))],
        "actions": for_known_defects(run),
        "not_shown": summary.not_shown_lines(verdict.not_shown),
        "signed": signed,
        "table": summary.table(run),
        "profiles": PROFILES,
        "notes": summary.notes(run),
        "component_results": component_results(run),
        "cncf": cncf.evidence(run),
        "requirements": cncf.REQUIREMENTS,
        "skipped": by_reason(run, "skipped"),
        "trees": _queue_trees(run),
        "plots": measurements.plots((None, case) for case in run.cases),
    }
    return _render("run.html", entries, [*run.components], context)


def for_comparison(
    comparison: Comparison, old_folder: Path, new_folder: Path, decision: changelist.DecisionSummary | None = None
) -> str:
    """A fixed case shows how it failed in the old run; any other shows the new run."""
    comparison = scrubbed(comparison)
    order = [*KINDS, None]
    entries = []
    for number, change in enumerate(sorted(comparison.changes, key=lambda change: order.index(change.kind))):
        explained_by = change.explained_by
        folder = new_folder if explained_by is change.new else old_folder
        detailed = explained_by is not None and explained_by.status in ("failed", "other")
        entries.append(Entry(explained_by or change.case, folder, f"case-{number}", detailed, change))
    old, new = ({result.name: result for result in component_results(run)} for run in (comparison.old, comparison.new))
    context: dict[str, object] = {
        "comparison": comparison,
        "decision": scrubbed(decision),
        "headline": changelist.headline(comparison),
        "missing_results": changelist.missing_results(comparison),
        "titles": changelist.TITLES,
        "plots": comparison.plots,
        "trees": _queue_trees(comparison.new),
        "sides": {name: (old.get(name), new.get(name)) for name in old | new},
    }
    return _render("comparison.html", entries, [*(old | new)], context)


def _render(template: str, entries: Sequence[Entry], components: list[str], context: dict[str, object]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(
        first_line=first_line, cause=cause_of, plural=plural, moment=_moment, duration=_duration, size=measurements.size
    )
    anchors = {entry.case.name: entry.anchor if entry.detailed else f"check-{entry.case.id}" for entry in entries}
    environment.filters["prose"] = functools.partial(_prose, anchors=anchors)
    limit = evidence.bytes_per_file(sum(len(entry.case.evidence) for entry in entries if entry.detailed))
    style, script = ((files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    environment.globals["draw"] = chart.draw
    environment.globals["excerpts"] = lambda entry: evidence.excerpts(entry.case, entry.report_folder, limit)
    by_check = defaultdict(list)
    for entry in entries:
        by_check[entry.case.id].append(entry)
    return environment.get_template(template).render(
        context,
        entries=entries,
        components=[*dict.fromkeys(components + [entry.case.component for entry in entries])],
        checks=[by_check[check] for check in sorted(by_check)],
        anchors=anchors,
        severities=SEVERITIES,
        measures=_QUEUE_MEASURES,
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )


def _prose(text: str, anchors: dict[str, str]) -> Markup:
    """Escapes the text, with each case's name as a link and each span in backticks as code."""
    parts = []
    for part in _CODE_OR_CASE.split(text):
        if part in anchors:
            parts.append(Markup('<a href="#{}">{}</a>').format(anchors[part], part))
        elif part.startswith("`") and _CODE_OR_CASE.fullmatch(part):
            parts.append(Markup("<code>{}</code>").format(part.strip("`")))
        else:
            parts.append(Markup.escape(part))
    return Markup().join(parts)


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else "{} min {} s".format(*divmod(round(seconds), 60))


@dataclass(frozen=True)
class Got:
    gpus: float
    is_kept: bool
    """Whether the queue got its guarantee or, for `at most`, stayed within its limit."""
    percent: float
    """The GPUs as a percentage of the guarantee or, for `at most`, of the limit."""


@dataclass(frozen=True)
class QueueRow:
    queue: QueueResult
    branches: str
    got: dict[str, Got]


def _queue_trees(run: Run) -> dict[str, list[QueueRow]]:
    """Returns the site's queues as a tree for each component, and for each configuration if the run has several."""
    results: dict[tuple[str, str], list[QueueResult]] = defaultdict(list)
    for case in run.cases:
        if promised := [queue for queue in case.queues if not queue.resource]:
            results[case.component, case.configuration] += promised
    several = len({configuration for _, configuration in results}) > 1
    return {f"{name}, {own}" if several else name: list(_queue_rows(queues)) for (name, own), queues in results.items()}


def _queue_rows(results: list[QueueResult]) -> Iterator[QueueRow]:
    queues, children = {queue.name: queue for queue in results}, defaultdict(list)
    got: dict[str, dict[str, Got]] = defaultdict(dict)
    for queue in results:
        promised = (queue.limit if queue.measure == "at most" else queue.guarantee) or 0
        is_kept = queue.got <= promised if queue.measure == "at most" else queue.got >= promised
        percent = min(100, 100 * queue.got / promised) if promised else 0
        got[queue.name][queue.measure] = Got(queue.got, is_kept, percent)
    for name in sorted(queues):
        children[queues[name].parent].append(name)
    left = set(queues)

    def below(name: str, branches: str, indent: str) -> Iterator[QueueRow]:
        left.discard(name)
        yield QueueRow(queues[name], branches, got[name])
        own = [child for child in children[name] if child in left and len(indent) < 3 * _MAX_DEPTH]
        for child in own:
            fork, stem = ("└─ ", "   ") if child == own[-1] else ("├─ ", "│  ")
            yield from below(child, indent + fork, indent + stem)

    for name in sorted(queues, key=lambda name: (queues[name].parent in queues, name)):  # a cycle has no root
        if name in left:
            yield from below(name, "", "")
