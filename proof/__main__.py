"""Runs every MUST check against something that should make it fail, and prints whether it did."""

import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from gpu_conformance.checks import Check, catalogue
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import Case
from gpu_conformance.qualify import upgrade_checks
from gpu_conformance.report.overview import first_line
from proof import runs
from proof.entries import Entry, entries

SABOTAGE, UPGRADE, OPTIONS = "sabotage", "upgrade", "options"


def why_unproven(entry: Entry, case: Case | None) -> str:
    """Returns why the case does not prove that its check can fail, or the empty string if it does."""
    if case is None:
        return "it did not run"
    if case.status != "failed":
        return f"it is {case.status} {first_line(case.message)}"
    if entry.defect:
        is_expected_failure = bool(case.known_defect and case.known_defect.id == entry.defect)
    elif entry.rule:
        is_expected_failure = case.violations[0].rule == entry.rule
    else:
        is_expected_failure = bool(case.trace) and not case.message.startswith("Invariant broken")
    if not is_expected_failure or not re.search(entry.signature, case.message, re.S):
        return f"it failed for another reason: {first_line(case.message)}"
    return ""


def main() -> int:
    options = runs.parser(__doc__).parse_args()
    checks = {check.id: check for check in catalogue()}
    chosen = [
        entry for entry in entries() if any(word in f"{entry.case} {entry.version}" for word in options.only or [""])
    ]
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in chosen:
        check = checks.get(entry.check)
        needs_kind = check and check.abilities & {Ability.REAL_KUBELET, Ability.REAL_GPUS}
        label = runs.stack_of(entry.component, entry.version) if entry.defect else SABOTAGE if check else UPGRADE
        label = OPTIONS if entry.configurations and not entry.defect else label
        groups["kind" if needs_kind else options.target, label].append(entry)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path[1:]])
    reasons: dict[str, str] = {}
    for (target, label), group in groups.items():
        stack, more = _stack_and_options(label, group, checks)
        cases = runs.run(options, target, stack, [entry.case for entry in group], label, *more)
        reasons |= {entry.case: why_unproven(entry, cases.get(entry.case)) for entry in group}
    for entry in chosen:
        outcome = f"NOT SHOWN: {reasons[entry.case]}" if reasons[entry.case] else "fails"
        print(f"{entry.case:26} {entry.cause:72} {outcome}")
    shown = sum(not text for text in reasons.values())
    print(f"{shown} of {len(chosen)} proofs held")
    return 0 if chosen and shown == len(chosen) else 1


def _stack_and_options(label: str, group: list[Entry], checks: dict[str, Check]) -> tuple[str, list[str]]:
    names = {entry.component for entry in group}
    if label == UPGRADE:  # from a release to itself
        return ",".join(names), ["-p", "proof.plugin", upgrade_checks.__file__, f"--upgrade-to={','.join(names)}"]
    configured = runs.options_for({name for entry in group for name in entry.configurations})
    if label == OPTIONS:
        return ",".join(sorted(names)), ["-p", "proof.plugin", *configured]
    if label != SABOTAGE:
        return label, configured
    names |= {name for entry in group for name in checks[entry.check].with_components}
    names |= {"gpu-operator" for entry in group if checks[entry.check].supports == "accelerator_metrics"}
    return ",".join(sorted(names)), ["-p", "proof.plugin"]


if __name__ == "__main__":
    sys.exit(main())
