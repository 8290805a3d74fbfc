"""`gpu-conformance qualify`."""

import argparse
import shutil
import signal
from pathlib import Path

from gpu_conformance.deployment import plan
from gpu_conformance.layout import PACKAGE
from gpu_conformance.qualify.decision import Decision, decide, differences
from gpu_conformance.qualify.runs import Side
from gpu_conformance.report import changelist, page
from gpu_conformance.report.comparison import compare

RERUNS = 2


def main(argv: list[str]) -> int:
    options, selection = _parser().parse_known_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = (options.settings, options.candidate_settings or options.settings)
    requests = [
        plan.Request.read(options.target, *pair)
        for pair in zip((options.baseline, options.candidate), settings, strict=True)
    ]
    target = plan.local_target(options.target).name
    old_plan, new_plan = map(plan.obtain, requests)
    baseline, candidate = Side(target, options.baseline, settings[0]), Side(target, options.candidate, settings[1])
    folder: Path = options.report_dir

    old, new = baseline.run(folder / "baseline", selection), candidate.run(folder / "candidate", selection)
    reruns = []
    if names := [each.case.name for each in differences(compare(old, new))]:
        only = ["-k", " or ".join(f"[{name}]" for name in names)]
        for number in range(1, RERUNS + 1):
            sides = (("baseline", baseline), ("candidate", candidate))
            first, second = (side.run(folder / f"{name}-rerun-{number}", only) for name, side in sides)
            reruns.append((first, second))
    upgrade = None
    if both := [name for name in old_plan.releases if name in new_plan.releases]:
        to = [f"--upgrade-to={options.candidate}", *([f"--upgrade-settings={settings[1]}"] if settings[1] else [])]
        only = ["-k", " or ".join(f"(UPGRADE and {name}])" for name in both)]
        upgrade = baseline.run(folder / "upgrade", [str(PACKAGE / "qualify" / "upgrade_checks.py"), *to, *only])

    decision = decide(old, new, reruns, upgrade)
    notes = [f"{case.name}: {case.status}" for case in upgrade.cases] if upgrade else []
    _report(decision, notes + ([f"only the cases of {' '.join(selection)} ran"] if selection else []), folder)
    return 1 if decision.against else 0


def _report(decision: Decision, notes: list[str], folder: Path) -> None:
    comparison, word = decision.comparison, "no go" if decision.against else "go"
    notes = notes + [f"{name} is a race, and is left out" for name in decision.races]
    reasons = list(decision.against) or ["no case regressed or stopped running"]
    html = page.for_comparison(comparison, folder / "baseline", folder / "candidate", (word, reasons + notes))
    (folder / "index.html").write_text(html, encoding="utf-8")
    (folder / "comparison.json").write_text(changelist.as_json(comparison), encoding="utf-8")
    (folder / "comparison.md").write_text(changelist.as_markdown(comparison), encoding="utf-8")
    print(changelist.as_table(comparison, shutil.get_terminal_size((120, 24)).columns, False))
    print("\n".join([*notes, f"Page: {folder / 'index.html'}", "", f"{word}:", *(f"  {reason}" for reason in reasons)]))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpu-conformance qualify",
        description="Runs two stacks and the upgrade between them, and ends with go (exit 0) or no go (exit 1).",
        epilog="Other options, such as -k, -m and -n, go to pytest.",
        allow_abbrev=False,
    )
    parser.add_argument("--baseline", required=True, metavar="STACK", help="such as kai=v0.15.2")
    parser.add_argument("--candidate", required=True, metavar="STACK", help="such as kai=v0.16.9")
    parser.add_argument("--target", choices=["auto", "embedded", "kind"], default="auto")
    parser.add_argument("--settings", type=Path, metavar="FILE")
    parser.add_argument("--candidate-settings", type=Path, metavar="FILE", help="instead, for the candidate")
    parser.add_argument("--report-dir", type=Path, default=Path("reports"), metavar="DIR")
    return parser
