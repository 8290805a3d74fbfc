"""Whole runs, from nothing to the report, against a bare `kind create cluster` with three nodes."""

import functools
import os
import secrets
import shutil
import statistics
import subprocess
import time
from dataclasses import replace

import yaml

from benchmarks.ratios import COMMAND, Options, Ratio, fill_cache, require_success, scratch
from gpu_conformance.deployment.plan import Request, local_target
from gpu_conformance.report import ctrf
from gpu_conformance.targets.kind import docker
from gpu_conformance.targets.kind.provider import kind_program

ROLES = ("control-plane", "worker", "worker")
BARE_ROUNDS = 3


@functools.cache
def seconds_for_bare_kind(options: Options) -> float:
    """It does not wait for the nodes to be ready, and the cluster's removal is not timed."""
    image = local_target("kind").images(Request.read("kind", options.stack, options.settings).settings)[0]
    docker.ensure(image)
    config = {"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": [{"role": role} for role in ROLES]}
    kind, times = kind_program(), []
    for _ in range(BARE_ROUNDS):
        with scratch() as folder:
            (folder / "kind.yaml").write_text(yaml.safe_dump(config))
            own = [f"--name=gpu-conformance-bare-{secrets.token_hex(3)}", f"--kubeconfig={folder}/kubeconfig"]
            env, start = os.environ | {"KIND_EXPERIMENTAL_PROVIDER": "docker"}, time.monotonic()
            try:
                create = [kind, "create", "cluster", *own, f"--image={image}", f"--config={folder}/kind.yaml"]
                done = subprocess.run(create, env=env, capture_output=True, check=False)
                times.append(time.monotonic() - start)
            finally:
                subprocess.run([kind, "delete", "cluster", *own], env=env, capture_output=True, check=False)
        require_success(done.returncode, done.stderr)
        print(f"bare kind: {times[-1]:.1f} s", flush=True)
    return statistics.median(times)


def timed_run(options: Options, target: str, *selection: str) -> tuple[float, int]:
    """Its seconds, and how many cases it judged."""
    fill_cache(target, options.flags)
    workers = ["-n", options.workers] if options.workers else []
    command, times = [*COMMAND, "run", f"--target={target}", "-q", *options.flags, *selection, *workers], []
    for _ in range(options.rounds):
        with scratch() as folder:
            start = time.monotonic()
            # With CI set, a component that cannot be had fails the run, and does not make it look quick.
            done = subprocess.run(command, cwd=folder, env=os.environ | {"CI": "1"}, capture_output=True, check=False)
            times.append(time.monotonic() - start)
            if options.report_dir and (folder / "reports").exists():
                name = "-".join([target, *selection]).replace("--", "")
                shutil.copytree(folder / "reports", options.report_dir / name, dirs_exist_ok=True)
            require_success(done.returncode, done.stdout + done.stderr)
            cases = sum(case.status != "skipped" for case in ctrf.read(folder / "reports" / "report.json").cases)
        print(f"{target}: {times[-1]:.1f} s for {cases} cases", flush=True)
    return statistics.median(times), cases


def measure_embedded(options: Options) -> list[Ratio]:
    reference, (seconds, cases) = seconds_for_bare_kind(options), timed_run(options, "embedded", "--profile=all")
    return [Ratio("100 cases on embedded / bare kind", 100 * seconds / cases, reference, "s", 2.5)]


def measure_gate(options: Options) -> list[Ratio]:
    reference, (seconds, _) = seconds_for_bare_kind(options), timed_run(options, "embedded")
    return [Ratio("the gate on embedded / bare kind", seconds, reference, "s", 8)]


def measure_kind(options: Options) -> list[Ratio]:
    reference = seconds_for_bare_kind(options)
    seconds, cases = timed_run(replace(options, stack="kueue,kai"), "kind", "--profile=all")
    return [Ratio("100 cases on kind / bare kind", 100 * seconds / cases, reference, "s", 10)]


def measure_core(options: Options) -> list[Ratio]:
    reference = seconds_for_bare_kind(options)
    seconds, _ = timed_run(replace(options, stack="kueue,kai,gpu-operator"), "kind", "--profile=core")
    return [Ratio("--profile core on kind / bare kind", seconds, reference, "s", 12)]


def measure_smoke(options: Options) -> list[Ratio]:
    reference, (seconds, _) = seconds_for_bare_kind(options), timed_run(options, "embedded", "-m", "smoke")
    return [Ratio("-m smoke / bare kind", seconds, reference, "s", 4)]
