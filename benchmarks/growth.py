"""The CPU time and memory of `capture`, `compare`, `merge` and the page, at ten times the input."""

import json
import statistics
import sys
import time
from pathlib import Path

from benchmarks import generated, runs
from benchmarks.ratios import CHECKOUT, NotMeasured, Options, Ratio, embedded_cluster, scratch
from gpu_conformance.kube.kinds import CRD
from gpu_conformance.kube.objects import is_true
from gpu_conformance.traffic.threads import for_each

ALLOWED = 12
CASES, TINY_CASES = (1000, 10_000), 25
TEAMS = (100, 1000)
Cost = tuple[float, float]
"""CPU seconds, and the growth of the peak memory in MB."""


def measure(options: Options) -> list[Ratio]:
    return [*measure_capture(options), *measure_reports(options)]


def measure_capture(options: Options) -> list[Ratio]:
    costs = []
    with embedded_cluster("kubernetes", options) as environment:
        api, kubeconfig = environment.cluster.api, environment.cluster.kubeconfig
        generated.add_kueue(api)
        while not all(is_true(definition, "Established") for definition in api.items(CRD)):
            time.sleep(0.1)
        idle = cost(options, "capture", kubeconfig)  # what it costs before the cluster has any team
        for start, end in zip((0, *TEAMS), TEAMS, strict=False):
            for_each(lambda number: generated.add_team(api, number), range(start, end))
            seconds, megabytes = cost(options, "capture", kubeconfig)
            costs.append((seconds - idle[0], megabytes - idle[1]))
            if f" {2 * end} queue objects" not in (options.report_dir / "growth-capture.log").read_text():
                raise NotMeasured(f"capture did not find the {2 * end} generated queues")
    return ratios(f"capture, {2 * TEAMS[1]:,} nodes / a tenth", *costs)


def measure_reports(options: Options) -> list[Ratio]:
    found = []
    with scratch() as folder:
        for size in (TINY_CASES, *CASES):
            generated.write_reports(folder / str(size), size)
        for task in ("compare", "merge", "page"):
            costs = [cost(options, task, folder / str(size), folder / str(TINY_CASES)) for size in CASES]
            found += ratios(f"{task}, {CASES[1]:,} cases / a tenth", *costs)
    return found


def ratios(title: str, small: Cost, large: Cost) -> list[Ratio]:
    if min(*small, *large) <= 0:
        raise NotMeasured(f"{title}: the cost is too small to tell from the start-up's")
    return [
        Ratio(f"{title}: CPU time", large[0], small[0], "s", ALLOWED),
        Ratio(f"{title}: memory", large[1], small[1], "MB", ALLOWED),
    ]


def cost(options: Options, task: str, *sources: Path) -> Cost:
    """Each figure comes from a process of its own."""
    command, rounds = [sys.executable, "-m", "benchmarks.growth_task", task, *map(str, sources)], []
    for _ in range(options.rounds):
        output = runs.timed(command, options.report_dir / f"growth-{task}.log", CHECKOUT).successful().output
        rounds.append(json.loads(output.splitlines()[-1]))
    seconds, megabytes = map(statistics.median, zip(*rounds, strict=True))
    print(f"{task}: {seconds:.2f} s, {megabytes:.1f} MB", flush=True)
    return seconds, megabytes
