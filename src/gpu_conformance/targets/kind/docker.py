"""The user's Docker engine."""

import contextlib
import functools
import hashlib
import json
import platform
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.model.limits import USUAL, Limits
from gpu_conformance.progress import step
from gpu_conformance.sources import image, processor, retry, store
from gpu_conformance.sources.image import Image
from gpu_conformance.targets.base import GIB, INOTIFY, Machine, free_disk, this_host

_PROBE = f"cat {' '.join(INOTIFY)}; grep MemAvailable /proc/meminfo; stat -f -c '%a %S' /"
_REMEDY = "name other images in the settings `kind.node_image` and `kind.base_image`"


def _docker(*arguments: str | Path, seconds: float = 60) -> str:
    return commands.run(["docker", *arguments], seconds=seconds)


def connection_error() -> str | None:
    try:
        _docker("version", seconds=15)
    except commands.CommandFailed as error:
        return error.last_line
    return None


@functools.cache
def _info() -> dict[str, Any]:
    return dict(json.loads(_docker("info", "--format", "{{json .}}")))


def architecture() -> str:
    """Returns the engine's architecture. Python's is wrong under Rosetta, and with a remote engine."""
    return processor.of_host() if connection_error() else processor.named(_info()["Architecture"])


def machine(probe_image: str) -> Machine:
    """Describes the engine's machine. On a Mac that is a VM, whose limits are read from inside a container."""
    info = _info()
    if info["KernelVersion"] == platform.release():
        inotify = tuple(int(Path(file).read_text()) for file in INOTIFY)
        disk, _ = free_disk(Path(info["DockerRootDir"]))
        return replace(this_host(), architecture=architecture(), inotify=inotify, disk=disk)
    with contextlib.suppress(commands.CommandFailed, Unavailable, ValueError):  # a later pull reports the error
        ensure(probe_image)
        answer = _docker("run", "--rm", "--network=none", "--entrypoint=sh", probe_image, "-c", _PROBE)
        instances, watches, memory, blocks, block_size = map(int, re.findall(r"\d+", answer))
        disk = blocks * block_size / GIB
        return Machine(architecture(), info["NCPU"], memory * 1024 / GIB, (instances, watches), disk)
    return Machine(architecture(), info["NCPU"], info["MemTotal"] / GIB)


def program_of(node: str, name: str, node_image: str) -> Path:
    def fill(folder: Path) -> None:
        path = _docker("exec", node, "sh", "-c", f"command -v {name}").strip()
        _docker("cp", "--follow-link", f"{node}:{path}", folder / name, seconds=120)

    return store.entry("tools", name, ensure(node_image), fill) / name


def with_folder(reference: str, folder: Path, place: str) -> str:
    """Builds an image with this folder added, and returns its name. Unlike a mount, this works with a remote engine."""
    key = repr([ensure(reference), place, *((file.name, store.sha256(file)) for file in sorted(folder.iterdir()))])
    name = f"gpu-conformance-node:{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    if not _docker("images", "--quiet", name).strip():
        container = _docker("create", reference, seconds=120).split()[-1]
        try:
            _docker("cp", folder, f"{container}:{place}")
            _docker("commit", container, name, seconds=120)
        finally:
            _docker("rm", "--volumes", container)
    return name


def ensure(reference: str, limits: Limits = USUAL) -> str:
    """Pulls an image that the engine lacks. Returns its id."""
    try:
        answer = _docker("image", "inspect", reference)
    except commands.CommandFailed:
        with step(f"downloading {reference}"):
            try:
                pull = functools.partial(_docker, "pull", reference, seconds=limits.download)
                retry.download(reference, pull, "registry", limits)
            except commands.CommandFailed as error:
                cause = f"cannot pull {reference}: {retry.cause(error)}"
                raise Unavailable(f"{cause}. Set `mirror`, or {_REMEDY}") from None
        answer = _docker("image", "inspect", reference)
    (found,) = json.loads(answer)
    if (built_for := found.get("Architecture") or architecture()) != architecture():
        cause = f"{reference} is an image for {built_for}, and Docker runs {architecture()}"
        raise Unavailable(f"{cause}. Remove it from Docker, or {_REMEDY}")
    return str(found["Id"])


def export(reference: str) -> Image:
    def fill(folder: Path) -> None:
        _docker("save", "--output", folder / "image.tar", reference, seconds=USUAL.download)
        image.unpack(folder / "image.tar", folder)
        (folder / "image.tar").unlink()

    return image.load(store.entry("images", reference, ensure(reference), fill), reference)
