"""Measures the harness against references on the same machine, and prints a table of ratios.

Exits 1 where a target is missed or a row could not be measured.
"""

import argparse
import os
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import (
    catalogue,
    exploring,
    first_result,
    growth,
    launch,
    reuse,
    scale,
    scenarios,
    sign_off,
    site,
    wait_latency,
)
from benchmarks.ratios import NotMeasured, Options, Ratio
from gpu_conformance import signals
from gpu_conformance.errors import ConformanceError
from gpu_conformance.model.violations import Violated
from gpu_conformance.report.terminal import Screen

ROWS: dict[str, Callable[[Options], list[Ratio]]] = {
    "gate": catalogue.measure_gate,
    "kind-gate": catalogue.measure_kind_gate,
    "node-agents": catalogue.measure_node_agents,
    "crowded": catalogue.measure_crowded,
    "catalogue": catalogue.measure_catalogue,
    "shards": catalogue.measure_shards,
    "first-result": first_result.measure,
    "reuse": reuse.measure,
    "growth": growth.measure,
    "again": launch.measure_again,
    "site": site.measure,
    "large-site": site.measure_growth,
    "scenarios": scenarios.measure,
    "waits": wait_latency.measure,
    "scale": scale.measure,
    "explore": exploring.measure,
    "sign-off": sign_off.measure,
    "launch": launch.measure,
}


def parse(temporary: Path) -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    add("--stack", help="for gate, kind-gate, catalogue, shards and explore (default: all components)")
    add("--settings", type=Path, metavar="FILE")
    add("--rounds", type=int, default=1, help="for whole runs and growth: medians are compared (default: 1)")
    add("--workers", help="pytest's -n, for whole runs (default: the suite's choice)")
    add("--scheduler", default="kubernetes", help="for scale (default: kubernetes)")
    add("--report-dir", type=Path, metavar="DIR", default=temporary, help="keeps each whole run's report and output")
    add("--kind-command", type=shlex.split, default=[], metavar="PREFIX", help="goes before commands that need Docker")
    given = parser.parse_intermixed_args()
    if unknown := [row for row in given.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    settings = given.settings and given.settings.absolute()
    try:
        given.report_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--report-dir {given.report_dir}: {error.strerror}")
    places = given.report_dir.absolute(), tuple(given.kind_command)
    options = Options(given.stack, settings, given.rounds, given.workers, given.scheduler, *places)
    return given.rows or list(ROWS), options


def cells(row: str, ratio: Ratio) -> list[str]:
    sides = [f"{value:.4g} {ratio.unit}" for value in (ratio.ours, ratio.reference)]
    return [row, ratio.title, *sides, f"{ratio.value:.2f}", f"{ratio.limit:g}", "met" if ratio.is_met else "MISSED"]


def measure(row: str, options: Options) -> list[list[str]]:
    print(f"measuring {row}", flush=True)
    try:
        return [cells(row, ratio) for ratio in ROWS[row](options)]
    except (NotMeasured, ConformanceError, Violated) as error:
        print(f"{row} was not measured: {error}", file=sys.stderr)
        return [[row, "not measured", "-", "-", "-", "-", "FAILED"]]


def show(table: list[list[str]], load: float) -> None:
    screen = Screen(max(shutil.get_terminal_size().columns, 120), colour=False)
    screen.line(f"{os.cpu_count()} cores, with a load of {load:.1f} at the start")
    screen.table(("Row", "Measure", "Ours", "Reference", "Ratio", "At most", "Target"), table)
    print(f"\n{screen.text()}", flush=True)


def main() -> int:
    # A shell's background job ignores SIGINT. The runs would inherit that, and could not be interrupted.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signals.end_gracefully()
    load, table = os.getloadavg()[0], []
    with tempfile.TemporaryDirectory() as temporary:
        rows, options = parse(Path(temporary))
        try:
            for row in rows:
                table += measure(row, options)
        except KeyboardInterrupt:
            table.append([row, "interrupted", "-", "-", "-", "-", "FAILED"])
            return 130
        finally:
            show(table, load)
    return 0 if all(line[-1] == "met" for line in table) else 1


if __name__ == "__main__":
    sys.exit(main())
