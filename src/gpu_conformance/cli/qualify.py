"""`gpu-conformance qualify`."""

import argparse
import functools
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from gpu_conformance import signals
from gpu_conformance.adapter.registry import known_defects
from gpu_conformance.cli.options import LOCAL_TARGETS, new_parser
from gpu_conformance.deployment import plan
from gpu_conformance.errors import BadInput, ConformanceError
from gpu_conformance.layout import PACKAGE
from gpu_conformance.model.results import Case, Run, Waiver
from gpu_conformance.qualify import exploration, outputs
from gpu_conformance.qualify.decision import RERUNS, Decision, decision_on, differences
from gpu_conformance.qualify.runs import Side
from gpu_conformance.qualify.sides import Changes, regression_checks, site_differences, stacks
from gpu_conformance.report import markdown, waivers
from gpu_conformance.report.comparison import compare, lost_features
from gpu_conformance.report.folder import QUALIFICATION_FILES, ReportFolder
from gpu_conformance.settings import STOCK


def main(argv: list[str]) -> int:
    options, selection = _parser().parse_known_args(argv)
    signals.end_gracefully()
    folder: Path = options.report_dir
    with ReportFolder(folder).claimed(QUALIFICATION_FILES):
        outputs.write_undecided(folder, "the qualification has not finished")
        try:
            decision, notes = _qualify(options, selection)
        except ConformanceError as error:
            markdown.publish(outputs.write_undecided(folder, str(error)))
            raise
        outputs.write(decision, notes, folder)
        ReportFolder(folder).discard_previous()
    return decision.verdict.exit_code


def _qualify(options: argparse.Namespace, selection: list[str]) -> tuple[Decision, list[str]]:
    if any(argument.partition("=")[0] == "--stack" for argument in selection):
        raise BadInput("--stack would give both sides the same releases; name them with --baseline and --candidate")
    if any(argument.partition("=")[0] == "--shard" for argument in selection):
        raise BadInput("--shard would decide go or no go on a part of the cases; it is only for `run`")
    if not 0 <= options.explore_minutes <= 1440:
        raise BadInput("--explore-minutes takes 0 to 1440")
    folder, settings = options.report_dir, (options.settings, options.candidate_settings or options.settings)
    options.baseline, options.candidate = stacks(options.target, (options.baseline, options.candidate), settings)
    before = plan.Request.read(options.target, options.baseline, settings[0])
    after = plan.Request.read(options.target, options.candidate, settings[1])
    target = plan.local_target(options.target)
    changes = Changes.between(before, after, target)
    baseline = Side(target.name, options.baseline, settings[0])
    candidate = Side(target.name, options.candidate, settings[1])
    changes.require_a_possible_go(candidate.cases(selection), target)

    def run_both(suffix: str, arguments: Sequence[str]) -> tuple[Run, Run]:
        first = baseline.run(folder / f"baseline{suffix}", arguments)
        return first, candidate.run(folder / f"candidate{suffix}", arguments)

    old, new = run_both("", selection)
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
    case_waivers = [waiver for waiver in waived if not any(fnmatchcase(feature, waiver.case) for feature in lost)]
    notes += dict.fromkeys(waivers.remarks([*old.cases, *new.cases, *upgrades], case_waivers))
    reruns = [(first, _with_waivers(second, waived)) for first, second in reruns]
    is_race = functools.partial(_is_known_race_of, old)
    decision = decision_on(old, new, reruns, upgrade_runs, changes.components, waived, is_race, regression_checks())
    if options.explore_minutes:
        explored = [STOCK, *changes.on_both_sides]
        evidence, remarks = exploration.explore(baseline, candidate, folder, options.explore_minutes, explored)
        decision, notes = replace(decision, evidence=(*decision.evidence, *evidence)), [*notes, *remarks]
    set_up = (*decision.comparison.set_up, *site_differences(before, after))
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
    parser.add_argument("--explore-minutes", type=float, default=0, metavar="M", help="also explore the candidate")
    parser.add_argument("--report-dir", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    return parser
