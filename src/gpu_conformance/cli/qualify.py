"""`gpu-conformance qualify`."""

import argparse
import contextlib
import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from gpu_conformance import signals
from gpu_conformance.adapter.registry import known_defects
from gpu_conformance.cli.options import LOCAL_TARGETS, new_parser
from gpu_conformance.deployment import plan
from gpu_conformance.errors import BadInput, ConformanceError
from gpu_conformance.layout import PACKAGE
from gpu_conformance.model.results import Case, Run, Waiver
from gpu_conformance.model.verdict import Item
from gpu_conformance.progress import say
from gpu_conformance.qualify import exploration, outputs, reuse
from gpu_conformance.qualify.consequences import consequences
from gpu_conformance.qualify.decision import RERUNS, Decision, decision_on, differences, is_waived
from gpu_conformance.qualify.inputs import Inputs
from gpu_conformance.qualify.runs import Selection, Side
from gpu_conformance.qualify.sides import Changes, regression_checks, site_differences, stacks
from gpu_conformance.report import markdown, waivers
from gpu_conformance.report.comparison import compare, lost_features
from gpu_conformance.report.folder import QUALIFICATION_FILES, ReportFolder
from gpu_conformance.settings import STOCK
from gpu_conformance.targets.base import LocalTarget


def main(argv: list[str]) -> int:
    options, selection = _parser().parse_known_args(argv)
    signals.end_gracefully()
    folder: Path = options.report_dir
    try:
        # The earlier run may be in the report folder, which therefore stays as it is until that run has been read.
        prepared = _prepare(options, selection) if options.baseline_report else None
    except ConformanceError as error:
        markdown.publish(outputs.undecided(str(error)))
        raise
    with ReportFolder(folder).claimed(QUALIFICATION_FILES):
        outputs.write_undecided(folder, "the qualification has not finished")
        try:
            prepared = prepared or _prepare(options, selection)
            decision, notes = _qualify(prepared, options, selection)
        except ConformanceError as error:
            markdown.publish(outputs.write_undecided(folder, str(error)))
            raise
        outputs.write(decision, notes, folder, prepared.earlier)
        ReportFolder(folder).discard_previous()
    return decision.verdict.exit_code


@dataclass(frozen=True)
class _Prepared:
    target: type[LocalTarget]
    selection: Selection
    sides: tuple[Side, Side]
    requests: tuple[plan.Request, plan.Request]
    inputs: tuple[Inputs, Inputs]
    changes: Changes
    earlier: reuse.EarlierRun | reuse.NotReusable | None


def _prepare(options: argparse.Namespace, arguments: list[str]) -> _Prepared:
    """Downloads both sides' releases, and finds whatever would stop the qualification. It starts no cluster."""
    flags = {argument.partition("=")[0] for argument in arguments}
    if "--stack" in flags:
        raise BadInput("--stack would give both sides the same releases; name them with --baseline and --candidate")
    if "--shard" in flags:
        raise BadInput("--shard is for `run`; a decision needs all the selected cases of both sides")
    if not 0 <= options.explore_minutes <= 1440:
        raise BadInput("--explore-minutes takes 0 to 1440")
    if options.baseline_fallback and not options.baseline_report:
        raise BadInput("--baseline-fallback needs --baseline-report")
    settings = (options.settings, options.candidate_settings or options.settings)
    named = stacks(options.target, (options.baseline, options.candidate), settings)
    plan.Request.read(options.target, named[1], settings[1])  # pytest would report a bad --candidate less clearly
    target = plan.local_target(options.target)
    baseline, candidate = (Side(target.name, stack, file) for stack, file in zip(named, settings, strict=True))
    with ThreadPoolExecutor() as threads:
        of_baseline = threads.submit(baseline.selection, arguments) if options.baseline_report else None
        selection = candidate.selection(arguments)
    before, after = baseline.request(selection), candidate.request(selection)
    old, new = plan.obtain(before, target), plan.obtain(after, target)
    for request in (before, after):
        target.pull(request.settings)
    changes = Changes.between(before, old, after, new)
    changes.require_a_possible_go(selection.cases, target)
    inputs = Inputs.of(before, target, selection), Inputs.of(after, target, selection)
    earlier: reuse.EarlierRun | reuse.NotReusable | None = None
    if of_baseline:
        wanted = reuse.Wanted(before, old, target.architecture(), inputs[0], of_baseline.result().cases)
        try:
            earlier = reuse.find(options.baseline_report, wanted)
        except reuse.NotReusable as refusal:
            if not options.baseline_fallback:
                raise BadInput(f"--baseline-report: {refusal}. Leave out the option to run the baseline") from None
            earlier = refusal
        say(outputs.baseline_line(earlier))
    return _Prepared(target, selection, (baseline, candidate), (before, after), inputs, changes, earlier)


def _first_runs(prepared: _Prepared, folder: Path, arguments: list[str]) -> Iterator[Run]:
    """Yields the baseline's run and the candidate's, and records their inputs so that either can be reused."""
    for name, side, inputs in zip(("baseline", "candidate"), prepared.sides, prepared.inputs, strict=True):
        if name == "baseline" and isinstance(prepared.earlier, reuse.EarlierRun):
            prepared.earlier.copy_to(folder / name)
            reuse.record(folder / name, inputs)
            yield prepared.earlier.run
            continue
        run = side.run(folder / name, arguments)
        # If the user edited a file meanwhile, nobody knows which version the run has read.
        with contextlib.suppress(BadInput, OSError):
            if inputs == Inputs.of(side.request(prepared.selection), prepared.target, prepared.selection):
                reuse.record(folder / name, inputs)
        yield run


def _qualify(prepared: _Prepared, options: argparse.Namespace, selection: list[str]) -> tuple[Decision, list[str]]:
    folder, changes = options.report_dir, prepared.changes
    (baseline, candidate), (before, after) = prepared.sides, prepared.requests

    def run_both(suffix: str, arguments: Sequence[str]) -> tuple[Run, Run]:
        first = baseline.run(folder / f"baseline{suffix}", arguments)
        return first, candidate.run(folder / f"candidate{suffix}", arguments)

    old, new = _first_runs(prepared, folder, selection)
    reruns = []
    if names := [change.case.name for change in differences(compare(old, new))]:
        only = ["-k", " or ".join(f"[{name}]" for name in names)]
        reruns = [run_both(f"-rerun-{number}", [*selection, *only]) for number in range(1, RERUNS + 1)]
    waived = [*after.waivers, *before.waivers]
    upgrade_runs, notes = _upgrade(baseline, candidate, changes, folder)
    upgrade_runs = {name: _with_waivers(run, waived) for name, run in upgrade_runs.items()}
    new = _with_waivers(new, waived)
    upgrades = [case for run in upgrade_runs.values() for case in run.cases]
    notes += [f"{case.name}: {case.status}{', waived' if case.waiver else ''}" for case in upgrades]
    if new.unrun and selection:
        notes.append(f"only the cases of {' '.join(selection)} ran")
    lost = lost_features(old, new)
    moves = list(consequences(before, old, after, new))
    losses = {move.case: move.reason for move in reversed(moves) if move.is_unexplained_loss}
    case_waivers = [waiver for waiver in waived if not any(fnmatchcase(name, waiver.case) for name in (*lost, *losses))]
    notes += dict.fromkeys(waivers.remarks([*old.cases, *new.cases, *upgrades], case_waivers))
    reruns = [(first, _with_waivers(second, waived)) for first, second in reruns]
    is_race = functools.partial(_is_known_race_of, old)
    decision = decision_on(old, new, reruns, upgrade_runs, changes.components, waived, is_race, regression_checks())
    against = [Item(case, "failed", reason) for case, reason in sorted(losses.items()) if not is_waived(case, waived)]
    decision = replace(decision, evidence=(*against, *decision.evidence))
    if options.explore_minutes:
        explored = [STOCK, *changes.on_both_sides]
        evidence, remarks = exploration.explore(baseline, candidate, folder, options.explore_minutes, explored)
        decision, notes = replace(decision, evidence=(*decision.evidence, *evidence)), [*notes, *remarks]
    set_up = (*decision.comparison.set_up, *site_differences(before, after), *map(str, moves))
    return replace(decision, comparison=replace(decision.comparison, set_up=set_up)), notes


def _upgrade(baseline: Side, candidate: Side, changes: Changes, folder: Path) -> tuple[dict[str, Run], list[str]]:
    """Returns the upgrade runs by their folders, and a note for each upgrade that was not tested."""
    selections = {}
    if changes.upgraded:
        selections["upgrade"] = " or ".join(f"(not UPGRADE-004 and -{name}])" for name in changes.upgraded)
    notes = []
    if changes.upgrades_kubernetes and baseline.target == "embedded":
        # A control plane cannot be downgraded, so each case needs a cluster of its own.
        for name in [STOCK, *changes.on_both_sides]:
            selections[f"upgrade-kubernetes-{name}"] = f"[UPGRADE-004-{name}]"
    elif len(set(changes.kubernetes)) > 1:
        cause = "use `--target embedded` for that" if changes.upgrades_kubernetes else "the candidate is not newer"
        notes.append(f"the control plane was not upgraded in place; {cause}")
    elif not selections:
        notes.append("no upgrade was run, because no installed release and no values differ")
    arguments = [str(PACKAGE / "qualify" / "upgrade_checks.py"), f"--upgrade-to={candidate.stack}"]
    arguments += [f"--upgrade-settings={candidate.settings}"] if candidate.settings else []
    return {name: baseline.run(folder / name, [*arguments, "-k", only]) for name, only in selections.items()}, notes


def _is_known_race_of(baseline: Run, failure: Case) -> bool:
    versions, known = {name: info.version for name, info in baseline.components.items()}, failure.known_defect
    races = [defect for defect in known_defects() if defect.race and known and defect.id == known.id]
    return any(race.component in versions and race.holds_for(versions[race.component]) for race in races)


def _with_waivers(run: Run, given: Sequence[Waiver]) -> Run:
    """Applies the waivers of both settings files, because each holds for the whole qualification."""
    return replace(run, cases=tuple(waivers.waived(case, given) for case in run.cases))


def _parser() -> argparse.ArgumentParser:
    description = "Tests two stacks and the upgrade between them, and ends with go (exit 0) or no go (exit 1)."
    parser = new_parser("qualify", description, "Other options, such as --profile, -k and -n, go to pytest.")
    parser.allow_abbrev = False
    parser.add_argument("--baseline", metavar="STACK", help="such as kai=v0.16.9 (default: the stack of the settings)")
    parser.add_argument("--candidate", metavar="STACK", help="what differs from the baseline, such as kai=v0.19.0")
    parser.add_argument("--target", choices=LOCAL_TARGETS, default="auto", help="the kind of cluster (default: auto)")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="a settings file")
    parser.add_argument("--candidate-settings", type=Path, metavar="FILE", help="replaces --settings for the candidate")
    reused = "reuse the matching side of an earlier qualification as the baseline"
    parser.add_argument("--baseline-report", type=Path, metavar="FOLDER", help=reused)
    parser.add_argument("--baseline-fallback", action="store_true", help="run the baseline if FOLDER cannot be reused")
    parser.add_argument("--explore-minutes", type=float, default=0, metavar="M", help="also explore the candidate")
    parser.add_argument("--report-dir", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    return parser
