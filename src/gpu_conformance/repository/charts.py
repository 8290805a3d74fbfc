"""A Helm release that the user's files describe, and the manifests of one whose chart is in the repository."""

import json
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpu_conformance import commands, scratch
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.helm import isolated_environment, merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.limits import USUAL
from gpu_conformance.model.site import Manifest
from gpu_conformance.repository import files
from gpu_conformance.repository.files import shown
from gpu_conformance.sources import tools
from gpu_conformance.yaml_file import Document, read_documents

Layer = tuple[str, Obj]
"""Helm values, and the place that they come from."""


@dataclass
class HelmRelease:
    place: str
    chart: str
    folder: Path | None = None  # where the chart is, if it is in the repository
    version: str = ""
    name: str = ""
    namespace: str = ""
    layers: list[Layer] = field(default_factory=list)
    unresolved: list[str] = field(default_factory=list)
    """Why some of its values could not be read."""

    @classmethod
    def of_folder(cls, folder: Path, place: str = "") -> "HelmRelease":
        described = _chart_file(folder)
        return cls(place or shown(folder), objects.text(described, "name"), folder, str(described.get("version", "")))

    def of_chart(self, names: Collection[str]) -> "HelmRelease | None":
        """Returns the release itself if its chart has one of these names, or its part for a dependency that has."""
        dependencies = objects.maps(_chart_file(self.folder), "dependencies") if self.folder else []
        for dependency in [entry for entry in dependencies if entry.get("name") in names]:
            assert self.folder
            key, defaults = dependency.get("alias") or dependency["name"], self.folder / "values.yaml"
            layers = [read_values(defaults), *self.layers] if defaults.exists() else self.layers
            own = [
                (
                    place,
                    {key: values[key] for key in ("global",) if key in values} | objects.dig(values, key, default={}),
                )
                for place, values in layers
                if isinstance(values.get(key) or {}, dict)
            ]
            return replace(self, chart=dependency["name"], version=str(dependency.get("version", "")), layers=own)
        return self if self.chart in names else None

    def render(self) -> list[Manifest]:
        """Runs `helm template`. An object's place is its template, and the values that it was rendered with."""
        assert self.folder
        values = merged({}, *(values for _, values in self.layers))
        Disclosure().learn(values, only_named=True)
        sources = " and ".join(dict.fromkeys(place for place, values in self.layers if values))
        with_values = f", with {sources}" if sources else ""
        with tempfile.TemporaryDirectory(dir=scratch.folder()) as home:
            (file := Path(home, "values.json")).write_text(json.dumps(values, default=str))
            options = [f"--namespace={self.namespace or 'default'}", f"--values={file}", "--skip-tests"]
            options += [f"--kube-version={tools.DEFAULT_KUBERNETES}", "--"]
            command: list[str | Path] = [tools.client("helm"), "template", *options, self.name or self.chart]
            try:
                text = commands.run([*command, self.folder], seconds=USUAL.timer, env=isolated_environment(Path(home)))
            except commands.CommandFailed as error:
                said = " ".join(error.output.partition("\nUse --debug")[0].removeprefix("Error: ").split())
                if "missing in charts/" not in said:
                    raise BadInput(f"{shown(self.folder)}{with_values}: Helm cannot render it: {said}") from None
                self.unresolved.append(f"Helm cannot render it offline: {said}")
                return []
        _, *parts = re.split(r"^# Source: [^/\n]+/(.+)$", text, flags=re.M)
        found = []
        for template, part in zip(parts[::2], parts[1::2], strict=True):
            found += files.parsed(part, self.folder / template, shown(self.folder / template) + with_values)
        return found


def read_values(file: Path) -> Layer:
    return shown(file), values_in(read_documents(file, "a values file"), shown(file))


def values_in(documents: list[Document], file: str) -> Obj:
    if wrong := [document for document in documents if not isinstance(document.data, dict)]:
        raise BadInput(f"{file}:{wrong[0].line()}: Helm values are keys with values")
    return merged({}, *(document.plain for document in documents))


def _chart_file(folder: Path) -> Obj:
    return read_values(folder / files.CHART_FILE)[1]
