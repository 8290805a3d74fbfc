"""The user's Docker engine."""

import json
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.limits import limits
from gpu_conformance.progress import step
from gpu_conformance.sources import image, store
from gpu_conformance.sources.image import Image


def silence() -> str | None:
    """Why no engine answers."""
    try:
        commands.run(["docker", "version"], seconds=15)
    except commands.CommandFailed as error:
        return error.last_line
    return None


def ensure(reference: str) -> str:
    """Pulls an image that the engine lacks. Returns its id."""
    inspect = ["docker", "image", "inspect", reference]
    try:
        answer = commands.run(inspect, seconds=60)
    except commands.CommandFailed:
        with step(f"downloading {reference}"):
            try:
                commands.run(["docker", "pull", reference], seconds=limits().download)
            except commands.CommandFailed as error:
                raise Unavailable(
                    f"cannot pull {reference}: {error.last_line}. Set `mirror`, or name other images in the settings "
                    "`kind.node_image` and `kind.base_image`"
                ) from None
        answer = commands.run(inspect, seconds=60)
    return str(json.loads(answer)[0]["Id"])


def export(reference: str) -> Image:
    def fill(folder: Path) -> None:
        commands.run(["docker", "save", "--output", folder / "image.tar", reference], seconds=limits().download)
        image.unpack(folder / "image.tar", folder)
        (folder / "image.tar").unlink()

    return image.load(store.entry("images", reference, ensure(reference), fill), reference)
