"""Gives an image what NVIDIA's container toolkit would give its containers: the driver's NVML library."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.fakenode import driver
from gpu_conformance.layout import PACKAGE
from gpu_conformance.model.limits import USUAL
from gpu_conformance.sources import store, tools
from gpu_conformance.sources.image import Image, assemble

NVML, FOLDER = driver.LIBRARY.name, str(driver.LIBRARY.parent)
"""The folder is on the image's PATH and LD_LIBRARY_PATH."""
_SOURCE = PACKAGE / "fakenode" / "nvml.c"


def library(architecture: str) -> Path:
    def fill(folder: Path) -> None:
        options = ["-shared", "-fPIC", "-O1", "-s", "-Wall", "-Werror", f"-Wl,-soname,{NVML}"]
        commands.run([tools.gcc(architecture), *options, "-o", folder / NVML, _SOURCE], seconds=USUAL.timer)

    try:
        return store.entry("libraries", "nvml", (store.sha256(_SOURCE), architecture, tools.GCC), fill) / NVML
    except (Unavailable, commands.CommandFailed) as error:
        raise Unavailable(f"the fake NVML library could not be built for linux/{architecture}: {error}") from None


def added_to(image: Image, architecture: str, environment: Mapping[str, str]) -> Image:
    layer = assemble(["fake-driver"], {f"{FOLDER}/{NVML}": library(architecture)}, {}, architecture)
    settings = image.config.get("config") or {}
    env = dict(variable.partition("=")[::2] for variable in settings.get("Env") or ())
    env |= {name: ":".join(filter(None, [FOLDER, env.get(name)])) for name in ("PATH", "LD_LIBRARY_PATH")}
    variables = [f"{name}={value}" for name, value in {**env, **driver.ENVIRONMENT, **environment}.items()]
    both = layer.on_top_of(image)
    # An image's history, if it has one, must have an entry for each layer.
    config = {**image.config, "history": [], "rootfs": both.config["rootfs"], "config": settings | {"Env": variables}}
    return replace(image, config=config, layers=both.layers, runs_on_gpu_nodes=True)
