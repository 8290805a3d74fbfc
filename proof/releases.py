"""Runs each known defect's cases on every release of its component: they fail on those listed, and pass on the rest."""

import sys

from gpu_conformance.adapter.registry import adapters, listed_defects
from gpu_conformance.checks import catalogue
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.results import Case
from gpu_conformance.report.overview import first_line
from proof import runs

SCALE = "SCALE-001"
"""This check takes too long to run on every release."""


def judge(case: Case | None, listed: list[Defect]) -> tuple[bool, str]:
    """Returns whether the result agrees with the list of known defects, and a description of the result."""
    if case is None:
        return False, "did not run"
    if case.known_defect:
        return True, f"fails: {case.known_defect.id}"
    if case.status == "passed":
        return all(defect.race for defect in listed), "passes" + "".join(
            f"; {defect.id} is listed" for defect in listed
        )
    if case.status == "skipped" and (case.not_enabled or not listed):
        return True, f"does not apply: {first_line(case.message)}"
    return False, f"{case.status}: {first_line(case.message)}"


def cases_of(defect: Defect, check_id: str) -> dict[str, str]:
    """Returns the form of each case that shows the defect, by case name.

    A job controller's defect is shown only on that controller's own checks.
    """
    check = next(check for check in catalogue() if check.id == check_id)
    if check_id == SCALE or defect.component not in check.components:
        return {}
    forms = [defect.form] if defect.form or not check.kinds else check.kinds
    return {"-".join(filter(None, (check_id, defect.component, form))): form for form in forms}


def main() -> int:
    options = runs.parser(__doc__).parse_args()
    rows, devices = [], {check.id: check.devices for check in catalogue()}
    for name, component in adapters().items():
        defective = {
            case: (check, form)
            for defect in component.defects()
            for check in defect.checks
            for case, form in cases_of(defect, check).items()
        }
        for version in component.versions:
            stack = runs.stack_of(name, version)
            chosen = [case for case in defective if any(word in f"{case} {stack}" for word in options.only or [""])]
            more = runs.options_for(
                {word for case in chosen for word in (defective[case][1], devices[defective[case][0]])}
            )
            cases = runs.run(options, options.target, stack, chosen, stack, *more) if chosen else {}
            for case in chosen:
                check, form = defective[case]
                rows.append((case, version, *judge(cases.get(case), listed_defects(check, name, version, form))))
    for case, version, agrees, text in sorted(rows):
        print(f"{case:26} {version:10} {'' if agrees else 'UNEXPECTED '}{text}")
    return 0 if rows and all(agrees for _, _, agrees, _ in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
