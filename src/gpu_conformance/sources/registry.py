"""Images and charts from registries."""

import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.limits import limits
from gpu_conformance.progress import say, step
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
    """`movable` is for a tag that may be pushed again, such as a release candidate's: it is looked up each time."""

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

    key = (source, tools.ARCHITECTURE, _latest(source, lambda: digest_of(source)) if movable else "")
    return image.load(store.entry("images", source, key, fill), *references)


def _latest(reference: str, ask: Callable[[], str]) -> str:
    """What a reference stands for now or, with no network, when it was last seen."""
    seen = store.entry("tags", reference, reference, lambda _: None) / "digest"
    try:
        digest = ask()
    except Unavailable as error:
        if not seen.exists():
            raise
        say(f"using the cached copy of {error}")
        return seen.read_text()
    with tempfile.NamedTemporaryFile("w", dir=seen.parent, delete=False) as file:
        file.write(digest)
    Path(file.name).replace(seen)
    return digest


def pull_chart(chart: str, version: str, *, movable: bool = False) -> Path:
    def entry(digest: str, fill: Callable[[Path], object]) -> Path:
        return store.entry("charts", f"{chart}-{version}", (chart, version, digest), fill) / "chart.tgz"

    def download(folder: Path) -> Path:
        repository, _, name = chart.rpartition("/")
        direct = chart.startswith("oci://") or chart.endswith(".tgz")
        command = [str(tools.client("helm")), "pull", *([chart] if direct else [name, "--repo", repository])]
        command += ["--destination", str(folder)]
        command += [] if ":" in name or name.endswith(".tgz") else ["--version", version]
        command += ["--plain-http"] if _LOOPBACK.match(chart) else []
        try:
            commands.run(command, seconds=limits().registry, env={"HELM_CACHE_HOME": str(folder / "helm")})
        except commands.CommandFailed as error:
            raise Unavailable(f"{chart} {version}: {_cause(error)}") from None
        return next(folder.glob("*.tgz")).rename(folder / "chart.tgz")

    def download_again() -> str:
        with tempfile.TemporaryDirectory() as scratch:
            digest = store.sha256(archive := download(Path(scratch)))
            entry(digest, lambda folder: shutil.copy(archive, folder))
        return digest

    return entry(_latest(f"{chart}-{version}", download_again) if movable else "", download)


def _cause(error: commands.CommandFailed) -> str:
    """The end of Go's chain of wrapped errors, which is the part that says what happened."""
    return ": ".join(error.last_line.removeprefix("Error: ").split(": ")[-2:])
