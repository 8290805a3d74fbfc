"""Whole runs, from the command to the report."""

import functools
import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks import runs
from benchmarks.bare_kind import seconds_for_bare_kind
from benchmarks.ratios import COMMAND, NotMeasured, Options, Ratio, fill_cache, scratch
from gpu_conformance.model.results import Case
from gpu_conformance.report import ctrf

SHARDS = 4
WHOLE = "--profile=all"


def timed_command(options: Options, name: str, command: Sequence[str]) -> float:
    """Returns the median of the rounds. The last round's report and output are kept under `name`."""
    times = []
    for number in range(options.rounds):
        times.append(_once(options.report_dir / name, tuple(command), number).successful().seconds)
    return statistics.median(times)


@functools.cache
def _once(report: Path, command: tuple[str, ...], _round: int) -> runs.Timed:
    """Rows that need the same run share it, even if it failed."""
    with scratch() as folder:
        # With CI set, a component that could not be downloaded fails the run, and does not make it look quick.
        done = runs.timed([*command, f"--report-dir={report}"], Path(f"{report}.log"), folder, {"CI": "1"})
    print(f"{report.name}: {done.seconds:.1f} s, exit code {done.code}", flush=True)
    return done


def timed_run(options: Options, name: str, target: str, *selection: str) -> float:
    fill_cache(target, options.flags)
    prefix = options.kind_command if target == "kind" else ()
    if prefix:  # only there does Docker answer, to get its images
        fill_cache(target, options.flags, prefix)
    run = [*COMMAND, "run", f"--target={target}", "-q", *options.flags, *selection, *options.worker_flags]
    return timed_command(options, name, [*prefix, *run])


def cases_of(options: Options, name: str) -> Sequence[Case]:
    return ctrf.read(options.report_dir / name / "report.json").cases


def measure_gate(options: Options) -> list[Ratio]:
    unit = seconds_for_bare_kind(options)
    return [Ratio("The gate on embedded / bare kind", timed_run(options, "gate", "embedded"), unit, "s", 8)]


def measure_kind_gate(options: Options) -> list[Ratio]:
    unit = seconds_for_bare_kind(options)
    return [Ratio("The gate on kind / bare kind", timed_run(options, "kind-gate", "kind"), unit, "s", 20)]


def measure_node_agents(options: Options) -> list[Ratio]:
    unit, seconds = seconds_for_bare_kind(options), timed_run(options, "agents", "embedded", "--profile=node-agents")
    return [Ratio("The profile node-agents on embedded / bare kind", seconds, unit, "s", 6)]


def measure_crowded(options: Options) -> list[Ratio]:
    plain = timed_run(options, "uncrowded", "embedded", "--profile=core,gang")
    crowded = timed_run(options, "crowded", "embedded", "--profile=core,gang", "--crowded")
    return [Ratio("The profiles core and gang, crowded / not", crowded, plain, "s", 3)]


def measure_catalogue(options: Options) -> list[Ratio]:
    unit, seconds = seconds_for_bare_kind(options), timed_run(options, "catalogue", "embedded", WHOLE)
    cases = sum(case.is_judged for case in cases_of(options, "catalogue"))
    return [Ratio(f"100 of {cases} cases on embedded / bare kind", 100 * seconds / cases, unit, "s", 4)]


def measure_shards(options: Options) -> list[Ratio]:
    whole = timed_run(options, "catalogue", "embedded", WHOLE)
    shards = {f"shard-{number}": f"--shard={number}/{SHARDS}" for number in range(1, SHARDS + 1)}
    slowest = max(timed_run(options, name, "embedded", WHOLE, flag) for name, flag in shards.items())
    timed_command(options, "merged", [*COMMAND, "merge", *(str(options.report_dir / name) for name in shards)])
    expected, merged = (sorted(case.name for case in cases_of(options, name)) for name in ("catalogue", "merged"))
    if merged != expected:
        differing = ", ".join(sorted({*merged} ^ {*expected})[:10]) or "how often they appear"
        raise NotMeasured(f"the cases of the merged shards and of the whole run differ in {differing}")
    return [Ratio(f"The slowest of {SHARDS} shards / the whole", slowest, whole, "s", 0.35)]
