"""The benchmark's unit of time: a bare `kind create cluster` with three nodes.

The starts are timed in a process of their own, so that `--kind-command` can run it wherever Docker answers.
"""

import functools
import os
import secrets
import statistics
import subprocess
import sys
import time
from pathlib import Path

import yaml

from benchmarks import runs
from benchmarks.ratios import CHECKOUT, Options, require_success, scratch
from gpu_conformance import signals
from gpu_conformance.deployment.plan import Request, local_target
from gpu_conformance.targets.kind import docker
from gpu_conformance.targets.kind.provider import kind_program

ROLES = ("control-plane", "worker", "worker")
ROUNDS = 3


def seconds_for_bare_kind(options: Options) -> float:
    settings = Request.read("kind", None, options.settings).settings
    return _median(local_target("kind", check=False).images(settings)[0], options.kind_command, options.report_dir)


@functools.cache
def _median(image: str, prefix: tuple[str, ...], report_dir: Path) -> float:
    kind_program()  # downloads it, which may not work under the prefix
    command = [*prefix, sys.executable, "-m", __name__, image]
    output = runs.timed(command, report_dir / "bare-kind.log", CHECKOUT).successful().output
    times = [float(line.split()[1]) for line in output.splitlines() if line.startswith(b"seconds: ")]
    print(f"bare kind: {', '.join(f'{seconds:.1f} s' for seconds in times)}", flush=True)
    return statistics.median(times)


def seconds_to_create(image: str) -> float:
    """It does not wait for the nodes to be ready, and the cluster's removal is not timed."""
    config = {"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": [{"role": role} for role in ROLES]}
    kind = kind_program()
    with scratch() as folder:
        (folder / "kind.yaml").write_text(yaml.safe_dump(config))
        own = [f"--name=gpu-conformance-bare-{secrets.token_hex(3)}", f"--kubeconfig={folder}/kubeconfig"]
        env, start = os.environ | {"KIND_EXPERIMENTAL_PROVIDER": "docker"}, time.monotonic()
        try:
            create = [kind, "create", "cluster", *own, f"--image={image}", f"--config={folder}/kind.yaml"]
            done = subprocess.run(create, env=env, capture_output=True, check=False)
            seconds = time.monotonic() - start
        finally:
            subprocess.run([kind, "delete", "cluster", *own], env=env, capture_output=True, check=False)
    require_success(done.returncode, done.stderr)
    return seconds


if __name__ == "__main__":
    signals.end_gracefully()
    docker.ensure(sys.argv[1])
    for _ in range(ROUNDS):
        print(f"seconds: {seconds_to_create(sys.argv[1])}", flush=True)
