"""The fake GPU image: the agent, the simulated operands and the test pods of a local target all run it."""

import inspect
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpu_conformance import commands, scratch
from gpu_conformance.layout import PACKAGE
from gpu_conformance.model.limits import USUAL
from gpu_conformance.sources import store, tools
from gpu_conformance.sources.image import Image, assemble

REGISTRY, NAME, TAG = "gpu-conformance.invalid", "fake-gpu", "1"
REFERENCE = f"{REGISTRY}/{NAME}:{TAG}"
PYTHON = "3.11"

WHEELS = (
    "grpcio==1.86.1",
    "grpcio-health-checking==1.86.0",
    "protobuf==7.37.1",
    "tenacity==9.2.1",
    "typing_extensions==4.16.0",
    "urllib3==2.8.1",
)
_SOURCES = ("errors.py", "text.py", "model", "kube", "devices", "fakenode")
_PROGRAMS = (
    "sh nvidia-smi nvidia-validator nvidia-driver driver-manager nvidia-toolkit nvidia-device-plugin "
    "gpu-feature-discovery config-manager nfd-master nfd-worker nfd-gc vGPUmonitor"
)


def sources(agents: Sequence[object]) -> dict[str, Path]:
    """Returns the fake node's modules and each node agent's package, by their path on the image's PYTHONPATH."""
    packages = {kind.__module__.rpartition(".")[0]: Path(inspect.getfile(kind)).parent for kind in map(type, agents)}
    own = {f"{PACKAGE.name}/{name}": PACKAGE / name for name in _SOURCES}
    return own | {name.replace(".", "/"): folder for name, folder in packages.items()}


def build(aliases: Sequence[str], architecture: str, agents: Sequence[object]) -> Image:
    """Builds the layer that goes on top of `kind.base_image`."""
    operand = "/opt/fake-gpu/gpu_conformance/fakenode/operand.sh"
    files = {f"/opt/fake-gpu/{place}": path for place, path in sources(agents).items()}
    files["/opt/wheels"] = _wheels(architecture)
    links = {f"/usr/local/sbin/{program}": operand for program in _PROGRAMS.split()}
    links["/k8s-vgpu/bin/vgpu-init.sh"] = operand
    names = " ".join(f"{type(agent).__module__}:{type(agent).__name__}" for agent in agents)
    env = ["PYTHONPATH=/opt/fake-gpu:/opt/wheels", f"NODE_AGENTS={names}"]
    return assemble([REFERENCE, *aliases], files, links, architecture, Entrypoint=[operand], Env=env)


def _wheels(architecture: str) -> Path:
    machine = "aarch64" if architecture == "arm64" else "x86_64"
    platforms = [f"--platform={tag}_{machine}" for tag in ("manylinux2014", "manylinux_2_28")]

    def fill(folder: Path) -> None:
        options = ["--no-deps", "--no-compile", "--only-binary=:all:", f"--python-version={PYTHON}", *platforms]
        arguments = [f"--target={folder / 'site'}", *options, *WHEELS]
        tools.download(f"{', '.join(WHEELS)} for the fake GPU image", lambda: _pip_install(arguments), "pip")

    return store.entry("wheels", "grpcio", (WHEELS, PYTHON, platforms), fill) / "site"


def _pip_install(arguments: Sequence[str]) -> str:
    with tempfile.NamedTemporaryFile("r", dir=scratch.folder(), errors="replace") as log:
        command = [sys.executable, "-m", "pip", "install", f"--log={log.name}", *arguments]
        try:
            return commands.run(command, seconds=USUAL.download)
        except commands.CommandFailed as error:
            # pip reports an index that fails as a missing package, and gives the reason only in its log.
            reasons = re.findall(r"Could not fetch URL \S+(: (?!404 ).*) - skipping", log.read())
            if reasons and "No matching distribution" in error.output:
                raise commands.CommandFailed("pip", f"the package index failed{reasons[-1]}") from None
            raise
