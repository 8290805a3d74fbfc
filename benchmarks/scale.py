"""What the harness costs in the scale check: at the size that the settings give, and at a tenth of it."""

import json
import subprocess
import time
from dataclasses import dataclass, replace

import yaml

from benchmarks.processes import Usage, usage_below
from benchmarks.ratios import COMMAND, NotMeasured, Options, Ratio, fill_cache, require_success, scratch
from gpu_conformance.deployment.plan import Request
from gpu_conformance.settings import Settings

SAMPLE_SECONDS = 0.1
SMALLEST = 4
CASE_STARTS = b"::test_"
"""With -v, pytest prints a case's name as it starts it."""


@dataclass(frozen=True)
class Cost:
    harness_cpu: float
    all_cpu: float
    harness_megabytes: float


def cost(settings: Settings, scheduler: str, nodes: int, pods: int) -> Cost:
    """CPU time counts from the start of the case: the cluster's start-up would flatter the ratio."""
    content = settings.model_dump(mode="json", exclude_unset=True) | {"scale": {"nodes": nodes, "pods": pods}}
    flags = ["--target=embedded", f"--stack={scheduler}", "--settings=settings.yaml"]
    command = [*COMMAND, "run", *flags, "-v", "-m", "scale", "-k", f"SCALE-001-{scheduler}"]
    before: dict[int, Usage] = {}
    last: dict[int, Usage] = {}
    with scratch() as folder, (folder / "output").open("wb") as output:
        (folder / "settings.yaml").write_text(yaml.safe_dump(content))
        with subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as run:
            while run.poll() is None:
                last |= usage_below(run.pid)
                if not before and CASE_STARTS in (folder / "output").read_bytes():
                    before = dict(last)
                time.sleep(SAMPLE_SECONDS)
        require_success(run.returncode, (folder / "output").read_bytes())
        case = json.loads((folder / "reports" / "report.json").read_text())["results"]["tests"][0]
    if case["status"] != "passed":
        raise NotMeasured(f"{case['name']} is {case['status']}: {case.get('message')}")
    spent = [
        replace(each, cpu_seconds=each.cpu_seconds - (before[pid].cpu_seconds if pid in before else 0))
        for pid, each in last.items()
        if each != before.get(pid) or each.is_harness
    ]
    print(f"{case['name']} took {case['extra']['seconds']:.0f} s: {case['extra']['measurements']}")
    for each in sorted(spent, key=lambda each: -each.cpu_seconds):
        print(f"  {each.cpu_seconds:7.1f} s of CPU  {each.peak_megabytes:6.0f} MB  {each.name}", flush=True)
    ours = [each for each in spent if each.is_harness]
    return Cost(
        sum(each.cpu_seconds for each in ours),
        sum(each.cpu_seconds for each in spent),
        sum(each.peak_megabytes for each in ours),
    )


def measure(options: Options) -> list[Ratio]:
    fill_cache("embedded", replace(options, stack=options.scheduler).flags)
    settings = Request.read("embedded", options.scheduler, options.settings).settings
    nodes, pods = settings.scale.nodes, settings.scale.pods
    if nodes < 10 * SMALLEST or pods < 10:
        raise NotMeasured(f"a tenth needs scale.nodes of at least {10 * SMALLEST}, and scale.pods of at least 10")
    tenth = cost(settings, options.scheduler, nodes // 10, pods // 10)
    full = cost(settings, options.scheduler, nodes, pods)
    return [
        Ratio(f"Harness CPU, {nodes} nodes / a tenth", full.harness_cpu, tenth.harness_cpu, "s", 12),
        Ratio(f"Harness memory, {nodes} nodes / a tenth", full.harness_megabytes, tenth.harness_megabytes, "MB", 12),
        Ratio("Harness memory / 1 GB", full.harness_megabytes, 1000, "MB", 1),
        Ratio("Harness CPU / all CPU", full.harness_cpu, full.all_cpu, "s", 1 / 4),
    ]
