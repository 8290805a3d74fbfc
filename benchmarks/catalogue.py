"""A run on embedded, from nothing to the report, against a bare `kind create cluster` with three nodes."""

import functools
import os
import secrets
import statistics
import subprocess
import time

import yaml

from benchmarks.ratios import COMMAND, Options, Ratio, fill_cache, require_success, scratch
from gpu_conformance.deployment.plan import Request, local_target
from gpu_conformance.targets.kind import docker
from gpu_conformance.targets.kind.provider import kind_program

ROLES = ("control-plane", "worker", "worker")


@functools.cache
def seconds_for_bare_kind(options: Options) -> float:
    """It does not wait for the nodes to be ready, and the cluster's removal is not timed."""
    image = local_target("kind").images(Request.read("kind", options.stack, options.settings).settings)[0]
    docker.ensure(image)
    config = {"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": [{"role": role} for role in ROLES]}
    kind, times = kind_program(), []
    for _ in range(options.rounds):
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


def seconds_for_run(options: Options, workers: str, *selection: str) -> float:
    fill_cache("embedded", options.flags)
    # With CI set, a component that cannot be had fails the run, and does not make it look quick.
    command = [*COMMAND, "run", "--target=embedded", "-q", "-n", options.workers or workers, *options.flags, *selection]
    times = []
    for _ in range(options.rounds):
        with scratch() as folder:
            start = time.monotonic()
            done = subprocess.run(command, cwd=folder, env=os.environ | {"CI": "1"}, capture_output=True, check=False)
            times.append(time.monotonic() - start)
        last_line = done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
        print(f"embedded: {times[-1]:.1f} s ({last_line})", flush=True)
        require_success(done.returncode, done.stdout + done.stderr)
    return statistics.median(times)


def measure_all(options: Options) -> list[Ratio]:
    reference = seconds_for_bare_kind(options)
    return [Ratio("Whole catalogue / bare kind", seconds_for_run(options, "6"), reference, "s", 10)]


def measure_smoke(options: Options) -> list[Ratio]:
    reference = seconds_for_bare_kind(options)
    return [Ratio("-m smoke / bare kind", seconds_for_run(options, "2", "-m", "smoke"), reference, "s", 4)]
