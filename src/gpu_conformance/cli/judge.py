"""`gpu-conformance judge`."""

import argparse
from pathlib import Path

from gpu_conformance.adapter import registry
from gpu_conformance.errors import BadInput
from gpu_conformance.model import history
from gpu_conformance.model.verdict import Item, decide
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.rules.checker import judge


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="gpu-conformance judge",
        description="Applies the rules to the saved history of a case, with no cluster.",
        epilog="Exits 0 for a whole history with no violation, 1 otherwise, and 2 where the file cannot be read.",
    )
    parser.add_argument("history", type=Path, metavar="FILE", help="history.jsonl, from the evidence of a case")
    path = parser.parse_args(argv).history
    events = history.read(path)
    try:
        violations = judge(events, registry.devices())
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise BadInput(f"{path}: damaged history: an object or a workload in it is incomplete ({error!r})") from None
    for each in scrubbed(violations):
        print(f"{each.rule} ({', '.join(each.subjects)}): " + each.message.replace("\n", "\n  "))
    print(f"Violations: {len(violations)}, in {len(events)} events.")
    gap = history.why_incomplete(events)
    evidence = [Item(each.rule, "failed", each.message) for each in violations]
    verdict = decide((), [*evidence, Item("the history", "not shown" if gap else "passed", gap)])
    if verdict.result == "incomplete":
        print(f"INCOMPLETE: {gap}")
    return verdict.exit_code
