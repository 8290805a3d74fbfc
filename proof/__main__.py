"""Prints each MUST check beside what makes it fail, and shows that it does."""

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


def objection(entry: Entry, case: Case | None) -> str:
    """Why this is no proof, or the empty string."""
    if case is None:
        return "it did not run"
    if case.status != "failed":
        return f"it is {case.status} {first_line(case.message)}"
    if entry.defect:
        is_own = bool(case.known_defect and case.known_defect.id == entry.defect)
    elif entry.rule:
        is_own = case.violations[0].rule == entry.rule
    else:
        is_own = bool(case.trace) and not case.message.startswith("Invariant broken")
    if not is_own or not re.search(entry.signature, case.message, re.S):
        return f"it failed for another reason: {first_line(case.message)}"
    return ""


def main() -> int:
    options = runs.parser(__doc__).parse_args()
    checks = {check.id: check for check in catalogue()}
    chosen = [each for each in entries() if any(word in f"{each.case} {each.version}" for word in options.only or [""])]
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for each in chosen:
        check = checks.get(each.check)
        needs_kind = check and check.abilities & {Ability.REAL_KUBELET, Ability.REAL_GPUS}
        label = runs.stack_of(each.component, each.version) if each.defect else SABOTAGE if check else UPGRADE
        label = OPTIONS if each.configurations and not each.defect else label
        groups["kind" if needs_kind else options.target, label].append(each)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path[1:]])
    objections: dict[str, str] = {}
    for (target, label), group in groups.items():
        stack, more = _stack_and_options(label, group, checks)
        cases = runs.run(options, target, stack, [each.case for each in group], label, *more)
        objections |= {each.case: objection(each, cases.get(each.case)) for each in group}
    for each in chosen:
        outcome = f"NOT SHOWN: {objections[each.case]}" if objections[each.case] else "fails"
        print(f"{each.case:26} {each.cause:72} {outcome}")
    shown = sum(not text for text in objections.values())
    print(f"{shown} of {len(chosen)} proofs held")
    return 0 if chosen and shown == len(chosen) else 1


def _stack_and_options(label: str, group: list[Entry], checks: dict[str, Check]) -> tuple[str, list[str]]:
    names = {each.component for each in group}
    if label == UPGRADE:  # from a release to itself
        return ",".join(names), ["-p", "proof.plugin", upgrade_checks.__file__, f"--upgrade-to={','.join(names)}"]
    configured = runs.options_for({name for each in group for name in each.configurations})
    if label == OPTIONS:
        return ",".join(sorted(names)), ["-p", "proof.plugin", *configured]
    if label != SABOTAGE:
        return label, configured
    names |= {name for each in group for name in checks[each.check].with_components}
    names |= {"gpu-operator" for each in group if checks[each.check].supports == "accelerator_metrics"}
    return ",".join(sorted(names)), ["-p", "proof.plugin"]


if __name__ == "__main__":
    sys.exit(main())
