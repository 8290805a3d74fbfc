"""Images and charts from registries."""

import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gpu_conformance import commands, scratch
from gpu_conformance.errors import Unavailable
from gpu_conformance.model.limits import USUAL, Limits
from gpu_conformance.progress import say, step
from gpu_conformance.sources import image, retry, store, tools
from gpu_conformance.sources.image import Image

_LOOPBACK = re.compile(r"oci://(localhost|127(\.\d+){3})[:/]")


def mirrored(reference: str, mirror: str | None) -> str:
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


def download(
    what: str, command: Sequence[str | Path], seconds: float, limits: Limits, env: Mapping[str, str] | None = None
) -> str:
    try:
        return retry.download(what, lambda: commands.run(command, seconds=seconds, env=env), "registry", limits)
    except commands.CommandFailed as error:
        cause = ": ".join(retry.cause(error).removeprefix("Error: ").split(": ")[-2:])  # Go puts the root cause last
        raise Unavailable(f"{what}: {cause}") from None


def pull_image(
    source: str, reference: str, architecture: str, limits: Limits = USUAL, *, movable: bool = False
) -> Image:
    """Pulls an image into the cache. A `movable` tag may be pushed again, so its digest is looked up each time."""

    def digest() -> str:
        return download(source, [tools.client("crane"), "digest", source], limits.registry, limits).strip()

    def fill(folder: Path) -> None:
        digest()
        archive = folder / "image.tar"
        command = [str(tools.client("crane")), "pull", f"--platform=linux/{architecture}", source, str(archive)]
        with step(f"downloading {source}"):
            download(source, command, limits.download, limits)
        image.unpack(archive, folder)
        archive.unlink()
        image.load(folder).built_for(architecture, source)  # checked here too, so that a wrong image is not cached

    key = (source, architecture, _latest(source, digest) if movable else "")
    return image.load(store.entry("images", source, key, fill), reference).built_for(architecture, source)


def _latest(reference: str, look_up: Callable[[], str]) -> str:
    """Returns the reference's current digest or, with no network, the last one seen."""
    seen = store.entry("tags", reference, reference, lambda _: None) / "digest"
    try:
        digest = look_up()
    except Unavailable as error:
        if not seen.exists():
            raise
        say(f"using the cached copy of {error}")
        return seen.read_text()
    with tempfile.NamedTemporaryFile("w", dir=seen.parent, delete=False) as file:
        file.write(digest)
    Path(file.name).replace(seen)
    return digest


def pull_chart(chart: str, version: str, limits: Limits, *, movable: bool = False) -> Path:
    def entry(digest: str, fill: Callable[[Path], object]) -> Path:
        return store.entry("charts", f"{chart}-{version}", (chart, version, digest), fill) / "chart.tgz"

    def pull(folder: Path) -> Path:
        repository, _, name = chart.rpartition("/")
        direct = chart.startswith("oci://") or chart.endswith(".tgz")
        command = [str(tools.client("helm")), "pull", *([chart] if direct else [name, "--repo", repository])]
        command += ["--destination", str(folder)]
        command += [] if ":" in name or name.endswith(".tgz") else ["--version", version]
        command += ["--plain-http"] if _LOOPBACK.match(chart) else []
        # Helm wants a cached index of every configured repository, so give it none. Its logins still apply.
        own = {"CACHE_HOME": "helm", "REPOSITORY_CACHE": "helm", "REPOSITORY_CONFIG": "repositories.yaml"}
        env = {f"HELM_{variable}": str(folder / name) for variable, name in own.items()}
        download(f"{chart} {version}", command, limits.registry, limits, env)
        return next(folder.glob("*.tgz")).rename(folder / "chart.tgz")

    def pull_again() -> str:
        with tempfile.TemporaryDirectory(dir=scratch.folder()) as temporary:
            digest = store.sha256(archive := pull(Path(temporary)))
            entry(digest, lambda folder: shutil.copy(archive, folder))
        return digest

    return entry(_latest(f"{chart}-{version}", pull_again) if movable else "", pull)
