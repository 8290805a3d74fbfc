"""What every benchmark is given, and what it gives back."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from gpu_conformance.deployment import local, plan
from gpu_conformance.deployment.environment import Environment

CHECKOUT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-u", "-m", "gpu_conformance"]


class NotMeasured(Exception):
    """A run failed, so its time does not count."""


@dataclass(frozen=True)
class Options:
    stack: str | None
    settings: Path | None
    rounds: int
    workers: str | None
    scheduler: str
    report_dir: Path
    kind_command: tuple[str, ...]

    @property
    def flags(self) -> list[str]:
        given = {"stack": self.stack, "settings": self.settings}
        return [f"--{name}={value}" for name, value in given.items() if value]

    @property
    def worker_flags(self) -> list[str]:
        return ["-n", self.workers] if self.workers else []


@dataclass(frozen=True)
class Ratio:
    """`ours` over `reference`, which should be at most `limit`."""

    title: str
    ours: float
    reference: float
    unit: str
    limit: float

    @property
    def value(self) -> float:
        return self.ours / self.reference

    @property
    def is_met(self) -> bool:
        return self.value <= self.limit


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder that is also the state folder, so that no run finds a kept cluster to reuse."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, GPU_CONFORMANCE_STATE=f"{folder}/state"),
    ):
        yield Path(folder)


@contextlib.contextmanager
def embedded_cluster(stack: str, options: Options) -> Iterator[Environment]:
    with scratch():
        request = plan.Request.read("embedded", stack, options.settings)
        target = plan.local_target("embedded")
        environment = local.bring_up(target, request, plan.obtain(request, target))
        try:
            yield environment
        finally:
            environment.close()


def fill_cache(target: str, flags: list[str], prefix: Sequence[str] = ()) -> None:
    if subprocess.run([*prefix, *COMMAND, "pull", "--target", target, *flags], check=False).returncode:
        raise NotMeasured(f"cannot fill the cache for {target}")


def require_success(code: int, output: bytes) -> None:
    if code:
        raise NotMeasured(f"{output.decode(errors='replace')[-6000:]}\nIt ended with the exit code {code}.")
