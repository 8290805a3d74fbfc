"""What a Helm chart holds: its files, its default values, and the images that it asks for."""

import contextlib
import functools
import json
import re
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from gpu_conformance import commands, scratch
from gpu_conformance.disclosure import embedded_document
from gpu_conformance.kube import objects
from gpu_conformance.kube.helm import isolated_environment
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.limits import USUAL
from gpu_conformance.sources import store, tools

_CRD = re.compile(r"^kind: CustomResourceDefinition$", re.M)


def files(chart: Path) -> Iterator[tuple[str, str]]:
    wanted = re.compile(r"(^|/)(values\.yaml|Chart\.yaml|templates/.*)$")
    if chart.is_dir():
        names = [file.relative_to(chart).as_posix() for file in chart.rglob("*") if file.is_file()]
        yield from ((name, (chart / name).read_text(errors="replace")) for name in filter(wanted.search, names))
        return
    with contextlib.suppress(tarfile.TarError), tarfile.open(chart) as archive:  # Helm reports a broken archive later
        for member in archive:
            if wanted.search(name := member.name.partition("/")[2]) and (file := archive.extractfile(member)):
                yield name, file.read().decode(errors="replace")


@functools.cache
def default_values(chart: Path) -> Obj:
    """Returns the chart's values.yaml. The result is cached, so do not modify it."""
    text = next((text for name, text in files(chart) if name == "values.yaml"), "")
    return yaml.load(text, yaml.CSafeLoader) or {}


def strings_in(values: Any) -> Iterator[str]:
    """Yields every string in Helm values, including the keys."""
    if isinstance(values, str):
        yield values
    elif isinstance(values, dict | list | tuple):
        for part in values.items() if isinstance(values, dict) else values:
            yield from strings_in(part)


def documents(chart: Path, name: str, namespace: str, values: Obj, kubernetes: str) -> list[str]:
    """Renders the chart, without its CRDs, which are most of its text. Raises `CommandFailed` if that fails."""
    with tempfile.TemporaryDirectory(dir=scratch.folder()) as home:
        (file := Path(home, "values.json")).write_text(json.dumps(values, default=str))
        options = [f"--namespace={namespace}", f"--values={file}", f"--kube-version={kubernetes}", "--skip-tests"]
        command: list[str | Path] = [tools.client("helm"), "template", name, chart, *options]
        text = commands.run(command, seconds=USUAL.timer, env=isolated_environment(Path(home)))
    return [document for document in re.split(r"^---$", text, flags=re.M) if not _CRD.search(document)]


def images(chart: Path, name: str, namespace: str, values: Obj, kubernetes: str) -> list[str]:
    """Returns the images of the rendered chart, its hooks and sub-charts. Raises `CommandFailed` if rendering fails."""

    def fill(folder: Path) -> None:
        rendered = documents(chart, name, namespace, values, kubernetes)
        found = images_in([yaml.load(document, yaml.CBaseLoader) for document in rendered])
        (folder / "images.json").write_text(json.dumps(list(dict.fromkeys(found))))

    key = (store.fingerprint(chart), name, namespace, values, kubernetes)
    return list(json.loads((store.entry("renderings", name, key, fill) / "images.json").read_text()))


def images_in(part: Any) -> Iterator[str]:
    """Yields the images of containers, and of the services that a custom resource asks an operator to run."""
    if isinstance(part, str) and "image" in part:  # a hook may apply an object that a ConfigMap holds as text
        yield from images_in(embedded_document(part))
    elif isinstance(part, list):
        for item in part:
            yield from images_in(item)
    elif isinstance(part, dict):
        for key in ("initContainers", "containers"):
            yield from (container["image"] for container in objects.maps(part, key) if container.get("image"))
        if part.get("enabled") in (True, "true") and isinstance(image := part.get("image"), dict) and image.get("tag"):
            path = "/".join(image[key] for key in ("registry", "repository", "name") if image.get(key))
            yield f"{path}:{image['tag']}"
        yield from images_in(list(part.values()))
