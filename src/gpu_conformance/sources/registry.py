"""Images and charts from registries."""

import re
import tempfile
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.limits import limits
from gpu_conformance.progress import step
from gpu_conformance.sources import image, store, tools
from gpu_conformance.sources.image import Image

_LOOPBACK = re.compile(r"oci://(localhost|127(\.\d+){3})[:/]")


def mirrored(reference: str, mirror: str | None) -> str:
    """The same path, on the mirror in place of its registry."""
    if not mirror:
        return reference
    first, slash, rest = reference.partition("/")
    names_registry = slash and ("." in first or ":" in first or first == "localhost")
    return f"{mirror.rstrip('/')}/{rest if names_registry else reference if slash else f'library/{reference}'}"


def mirrored_chart(chart: str, mirror: str | None) -> str:
    if not mirror:
        return chart
    if chart.startswith("oci://"):
        return "oci://" + mirrored(chart.removeprefix("oci://"), mirror)
    return f"oci://{mirror.rstrip('/')}/charts/{chart.rpartition('/')[2]}"


def digest_of(reference: str) -> str:
    try:
        return commands.run([tools.client("crane"), "digest", reference], seconds=limits().registry).strip()
    except commands.CommandFailed as error:
        raise Unavailable(f"{reference}: {_cause(error)}") from None


def pull_image(source: str, *references: str, movable: bool = False) -> Image:
    """`movable` is for a tag that may be pushed again, such as a release candidate's: its registry is asked each time."""

    def fill(folder: Path) -> None:
        digest_of(source)
        archive = folder / "image.tar"
        command = [str(tools.client("crane")), "pull", f"--platform=linux/{tools.ARCHITECTURE}", source, str(archive)]
        with step(f"downloading {source}"):
            try:
                commands.run(command, seconds=limits().download)
            except commands.CommandFailed as error:
                raise Unavailable(f"{source}: {_cause(error)}") from None
        image.unpack(archive, folder)
        archive.unlink()

    key = (source, tools.ARCHITECTURE, _last_digest(source) if movable else "")
    return image.load(store.entry("images", source, key, fill), *references)


def _last_digest(source: str) -> str:
    """The tag's digest now or, with no network, when it was last seen."""
    seen = store.entry("tags", source, source, lambda _: None) / "digest"
    try:
        digest = digest_of(source)
    except Unavailable:
        if not seen.exists():
            raise
        return seen.read_text()
    with tempfile.NamedTemporaryFile("w", dir=seen.parent, delete=False) as file:
        file.write(digest)
    Path(file.name).replace(seen)
    return digest


def pull_chart(chart: str, version: str) -> Path:
    def fill(folder: Path) -> None:
        repository, _, name = chart.rpartition("/")
        direct = chart.startswith("oci://") or chart.endswith(".tgz")
        command = [str(tools.client("helm")), "pull", *([chart] if direct else [name, "--repo", repository])]
        command += ["--version", version, "--destination", str(folder)]
        command += ["--plain-http"] if _LOOPBACK.match(chart) else []
        try:
            commands.run(command, seconds=limits().registry, env={"HELM_CACHE_HOME": str(folder / "helm")})
        except commands.CommandFailed as error:
            raise Unavailable(f"{chart} {version}: {_cause(error)}") from None
        next(folder.glob("*.tgz")).rename(folder / "chart.tgz")

    return store.entry("charts", f"{chart}-{version}", (chart, version), fill) / "chart.tgz"


def _cause(error: commands.CommandFailed) -> str:
    """The end of Go's chain of wrapped errors, which is the part that says what happened."""
    return ": ".join(error.last_line.removeprefix("Error: ").split(": ")[-2:])
