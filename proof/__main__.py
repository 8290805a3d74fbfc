"""Prints each MUST check beside what makes it fail, and shows that it does."""

import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from gpu_conformance.checks import catalogue
from gpu_conformance.cluster.handle import Ability
from gpu_conformance.report.model import Case
from gpu_conformance.report.overview import first_line
from proof import runs
from proof.entries import Entry, entries


def objection(entry: Entry, case: Case | None) -> str:
    """Why this is no proof, or the empty string."""
    if case is None:
        return "it did not run"
    if case.status != "failed":
        return f"it is {case.status} {first_line(case.message)}"
    # A release may break an invariant first. A sabotage must be caught by a line of the check.
    is_own = not entry.sabotage or (case.trace and not case.message.startswith("Invariant broken"))
    if not is_own or not re.search(entry.signature, case.message, re.S):
        return f"it failed for another reason: {first_line(case.message)}"
    return ""


def main() -> int:
    options = runs.parser(__doc__).parse_args()
    checks = {check.id: check for check in catalogue()}
    chosen = [
        each
        for each in entries().values()
        if any(word in f"{each.case} {each.version}" for word in options.only or [""])
    ]
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for each in chosen:
        needs_kind = checks[each.check].abilities & {Ability.REAL_KUBELET, Ability.REAL_GPUS}
        release = "" if each.sabotage else f"{each.component}={each.version}"
        groups["kind" if needs_kind else options.target, release].append(each)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path[1:]])
    objections: dict[str, str] = {}
    for (target, release), group in groups.items():
        stack = release or ",".join({name for each in group for name in (each.component, *checks[each.check].beside)})
        plugin = () if release else ("-p", "proof.plugin")
        cases = runs.run(options, target, stack, [each.case for each in group], *plugin)
        objections |= {each.case: objection(each, cases.get(each.case)) for each in group}
    for each in chosen:
        outcome = f"NOT SHOWN: {objections[each.case]}" if objections[each.case] else "fails"
        print(f"{each.case:26} {each.cause:72} {outcome}")
    shown = sum(not text for text in objections.values())
    print(f"{shown} of {len(chosen)} MUST checks were seen to fail")
    return 0 if chosen and shown == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
