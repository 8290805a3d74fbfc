"""Measures the harness against references on the same machine, and prints a table of ratios.

Exits 1 where a target is missed or a row could not be measured.
"""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import catalogue, exploring, launch, scale, scenarios, sign_off, site, startup, wait_latency
from benchmarks.ratios import NotMeasured, Options, Ratio
from gpu_conformance.errors import ConformanceError
from gpu_conformance.model.violations import Violated
from gpu_conformance.report.terminal import Screen

ROWS: dict[str, Callable[[Options], list[Ratio]]] = {
    "gate": catalogue.measure_gate,
    "catalogue": catalogue.measure_embedded,
    "kind": catalogue.measure_kind,
    "core": catalogue.measure_core,
    "again": launch.measure_again,
    "smoke": catalogue.measure_smoke,
    "site": site.measure,
    "large-site": site.measure_growth,
    "startup": startup.measure,
    "scenarios": scenarios.measure,
    "waits": wait_latency.measure,
    "scale": scale.measure,
    "explore": exploring.measure,
    "sign-off": sign_off.measure,
    "launch": launch.measure,
}


def parse() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    add("--stack", help="for gate, catalogue, smoke and startup (default: all components)")
    add("--settings", type=Path, metavar="FILE")
    add("--rounds", type=int, default=1, help="for whole runs and startup: medians are compared (default: 1)")
    add("--workers", help="pytest's -n, for whole runs (default: the suite's choice)")
    add("--scheduler", default="kubernetes", help="for scale (default: kubernetes)")
    add("--report-dir", type=Path, metavar="DIR", help="keeps the reports of whole runs")
    given = parser.parse_intermixed_args()
    if unknown := [row for row in given.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    settings = given.settings and given.settings.absolute()
    options = Options(given.stack, settings, given.rounds, given.workers, given.scheduler, given.report_dir)
    return given.rows or list(ROWS), options


def cells(row: str, ratio: Ratio) -> list[str]:
    sides = [f"{value:.4g} {ratio.unit}" for value in (ratio.ours, ratio.reference)]
    return [row, ratio.title, *sides, f"{ratio.value:.2f}", f"{ratio.limit:g}", "met" if ratio.is_met else "MISSED"]


def main() -> int:
    rows, options = parse()
    load, table = os.getloadavg()[0], []
    for row in rows:
        print(f"measuring {row}", flush=True)
        try:
            table += [cells(row, ratio) for ratio in ROWS[row](options)]
        except (NotMeasured, ConformanceError, Violated) as error:
            print(f"{row} was not measured: {error}", file=sys.stderr)
            table.append([row, "not measured", "-", "-", "-", "-", "FAILED"])
    screen = Screen(max(shutil.get_terminal_size().columns, 120), colour=False)
    screen.line(f"{os.cpu_count()} cores, with a load of {load:.1f} at the start")
    screen.table(("Row", "Measure", "Ours", "Reference", "Ratio", "At most", "Target"), table)
    print(f"\n{screen.text()}")
    return 0 if all(line[-1] == "met" for line in table) else 1


if __name__ == "__main__":
    sys.exit(main())
