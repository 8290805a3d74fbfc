"""`gpu-conformance judge`."""

import argparse
from pathlib import Path

from gpu_conformance.adapter import records, registry  # noqa: F401 (a history may hold the observations in `records`)
from gpu_conformance.errors import BadInput
from gpu_conformance.model.verdict import Item, decide
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.rules import history_file
from gpu_conformance.rules.checker import judge


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="gpu-conformance judge",
        description="Applies the rules to the saved history of a case, with no cluster.",
        epilog="Exits 0 for a whole history with no violation, 1 otherwise, and 2 where the file cannot be read.",
    )
    parser.add_argument("history", type=Path, metavar="FILE", help="history.jsonl, from the evidence of a case")
    path = parser.parse_args(argv).history
    devices = registry.devices()
    events = history_file.read(path)
    try:
        violations = judge(events, devices)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise BadInput(f"{path}: damaged history: an object or a workload in it is incomplete ({error!r})") from None
    for violation in scrubbed(violations):
        print(f"{violation.rule} ({', '.join(violation.subjects)}): " + violation.message.replace("\n", "\n  "))
    print(f"Violations: {len(violations)}, in {len(events)} events.")
    gap = history_file.why_incomplete(events)
    evidence = [Item(violation.rule, "failed", violation.message) for violation in violations]
    verdict = decide((), [*evidence, Item("the history", "not shown" if gap else "passed", gap)])
    if verdict.result == "incomplete":
        print(f"INCOMPLETE: {gap}")
    return verdict.exit_code
