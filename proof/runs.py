"""Runs chosen cases against one stack, in a process of its own."""

import argparse
from collections.abc import Collection, Iterable
from pathlib import Path

from gpu_conformance.adapter.registry import configurations
from gpu_conformance.devices.selectable import SELECTABLE
from gpu_conformance.errors import HarnessError
from gpu_conformance.model.results import Case
from gpu_conformance.qualify.runs import Side


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="*", metavar="WORD", help="only the rows whose case or release has such a word")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="supplies the releases that cannot be pulled")
    parser.add_argument("--target", choices=["embedded", "kind"], default="embedded")
    parser.add_argument("--report-dir", type=Path, default=Path("reports/proof"), metavar="DIR")
    parser.add_argument("-n", default="0", metavar="WORKERS", help="for pytest-xdist")
    return parser


def stack_of(component: str, version: str) -> str:
    return f"{component}={version}"


def options_for(forms: Collection[str]) -> list[str]:
    """Returns the options that make a run collect the cases with these suffixes."""
    options = []
    if devices := ",".join(name for name in SELECTABLE if name in forms):
        options.append(f"--devices=whole,{devices}")
    if named := ",".join(name for name in configurations() if name in forms):
        options.append(f"--configuration=tuned,{named}")
    return options


def run(
    options: argparse.Namespace, target: str, stack: str, cases: Iterable[str], label: str, *more: str
) -> dict[str, Case]:
    """Returns the results by case name. There are none if the stack could not be installed."""
    names = [f"[{case}]" for case in cases]
    workers = min(int(options.n), len(names) // 3) if target == "embedded" else 0
    folder = options.report_dir / f"{target}-{label}"
    try:
        result = Side(target, stack, options.settings).run(folder, ["-k", " or ".join(names), f"-n{workers}", *more])
    except HarnessError as error:
        print(error)
        return {}
    return {case.name: case for case in result.cases}
