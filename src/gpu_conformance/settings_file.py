"""Reads `--stack` and the settings file. An error in the file is reported with its line number and cause."""

import os
import re
import reprlib
import typing
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpu_conformance import settings as schema
from gpu_conformance.errors import BadInput
from gpu_conformance.settings import MINOR_PATTERN, STOCK, VERSION_PATTERN, ComponentSettings, Settings, SiteChart
from gpu_conformance.text import nearest
from gpu_conformance.versions import with_v
from gpu_conformance.yaml_file import Location, read_documents

MAX_BYTES = 1 << 20
_EKS_LABELS = {
    "topology.kubernetes.io/region": "us-east-1",
    "topology.kubernetes.io/zone": "us-east-1a",
    "eks.amazonaws.com/capacityType": "ON_DEMAND",
}


@dataclass(frozen=True)
class Stack:
    versions: dict[str, str | None]
    """The components in the order of installation, each with the version that the user named, if any."""
    named: bool
    implied: frozenset[str] = frozenset()
    """The components that are in the stack only because another is. They are obtained only for their own cases."""

    @property
    def by_name(self) -> set[str]:
        """The components that the user has asked for."""
        return {*self.versions} - self.implied if self.named else set()


def parse_stack(text: str | None, components: Collection[str]) -> Stack:
    if text is None:
        return Stack(dict.fromkeys(components), named=False)
    versions: dict[str, str | None] = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        name, equals, version = map(str.strip, entry.partition("="))
        if name not in components:
            raise BadInput(f"--stack: unknown component {name!r}; {nearest(name.lower(), components)}")
        if name in versions:
            raise BadInput(f"--stack: {name} is named twice")
        is_minor = name == STOCK and re.fullmatch(MINOR_PATTERN, version)
        if equals and not is_minor and not re.fullmatch(VERSION_PATTERN, version):
            raise BadInput(f"--stack: {version!r} is not a version of {name}; write it like {name}=v1.2.3")
        versions[name] = with_v(version) if equals else None
    if not versions:
        raise BadInput(f"--stack names no component; choose from {', '.join(components)}")
    return Stack({name: versions.get(name) for name in components if name in {*versions, STOCK}}, named=True)


def read_settings(path: Path | None, components: Collection[str]) -> Settings:
    if path is None or not (documents := read_documents(path, "a settings file", MAX_BYTES >> 20)):
        return Settings()
    if len(documents) > 1:
        raise BadInput(f"{path}:{documents[1].line() - 1}: broken YAML: a settings file has only one document")
    (document,) = documents
    try:
        settings = Settings.model_validate(_without_empty_sections(document.data))
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{path}:{document.line(first['loc'])}: {_reworded(first)}") from None
    for name, given in settings.components.items():
        if cause := _component_error(name, given, components):
            raise BadInput(f"{path}:{document.line(('components', name))}: {cause}")
    anchored = {name: _with_absolute_paths(given, path) for name, given in settings.components.items()}
    mirror = settings.mirror and re.sub(r"^[a-z]+://", "", settings.mirror)
    secret = settings.images.pull_secret_file
    images = settings.images.model_copy(update={"pull_secret_file": secret and _relative_to(path, secret)})
    places = {key: [_anchored(place, path) for place in getattr(settings.site, key)] for key in ("queues", "jobs")}
    site = settings.site.model_copy(update=places)
    if settings.platform == "eks":
        settings = settings.model_copy(update={"pool": _on_eks(settings.pool)})
    return settings.model_copy(update={"components": anchored, "mirror": mirror, "images": images, "site": site})


def _reworded(error: Mapping[str, Any]) -> str:
    where, value, pattern = error["loc"], reprlib.repr(error["input"]), error.get("ctx", {}).get("pattern", "")
    key = " ".join(".".join(map(str, where)).split()) or "the settings"
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key {key!r}; {nearest(str(where[-1]), _keys_at(where[:-1]))}"
        case "model_type" | "dict_type":
            return f"{key}: expected keys with values"
        case "list_type":
            return f"{key}: expected a list, such as [first, second]"
        case "int_type":
            return f"{key}: expected a whole number without quotes, not {value}"
        case "literal_error":
            choices = filter(None, re.findall(r"'(.*?)'", error["ctx"]["expected"]))
            return f"{key}: unknown value {value}; {nearest(str(error['input']), choices)}"
        case "string_pattern_mismatch" if pattern == schema.QUANTITY_PATTERN:
            return f"{key}: {value} is not an amount such as 96, 500m or 512Gi"
        case "string_pattern_mismatch" | "string_type" if where[-1] == "version":
            return f"{key}: {value} is not a version; write it like v1.2.3"
        case "string_pattern_mismatch" if pattern.endswith((schema.LABEL_KEY_PATTERN, schema.LABEL_VALUE_PATTERN)):
            return f"{key}: {value} does not have the form of a Kubernetes label"
        case "string_pattern_mismatch":
            return f"{key}: {value} is not the name of a registry or an image"
    return f"{key}: {error['msg'].removeprefix('Value error, ')}"


def _component_error(name: str, given: ComponentSettings, components: Collection[str]) -> str:
    if name not in components:
        return f"unknown component {name!r}; {nearest(name, components)}"
    if name == STOCK:
        return f"components.{STOCK} takes only `version`" if given.model_fields_set - {"version"} else ""
    if given.version and not re.fullmatch(VERSION_PATTERN, given.version):
        return f"components.{name}.version: {given.version!r} is not a version; write it like v1.2.3"
    return ""


def _relative_to(file: Path, given: str | Path) -> Path:
    return file.absolute().parent / os.path.expanduser(given)  # noqa: PTH111 (pathlib raises for an unknown user)


def _on_eks(pool: schema.PoolSettings) -> schema.PoolSettings:
    def labelled(nodes: list[schema.FakeNode]) -> list[schema.FakeNode]:
        return [node.model_copy(update={"labels": _EKS_LABELS | node.labels}) for node in nodes]

    return pool.model_copy(update={"nodes": labelled(pool.nodes), "hami_nodes": labelled(pool.hami_nodes)})


def _anchored(place: Path | SiteChart, file: Path) -> Path | SiteChart:
    if isinstance(place, Path):
        return _relative_to(file, place)
    values_files = [_relative_to(file, values) for values in place.values_files]
    return place.model_copy(update={"chart": _relative_to(file, place.chart), "values_files": values_files})


def _without_empty_sections(data: Any, depth: int = 3) -> Any:
    """Drops empty sections, so that they get the defaults. Helm values, which are nested deeper, keep their nulls."""
    if not isinstance(data, dict) or not depth:
        return data
    return {key: _without_empty_sections(value, depth - 1) for key, value in data.items() if value is not None}


def _keys_at(where: Location) -> list[str]:
    if "tolerations" in where:
        return list(schema.Toleration.model_fields)
    if where[:1] == ("site",) and isinstance(where[-1], int):
        return list(SiteChart.model_fields)
    model: Any = Settings
    for part in where:
        is_section = isinstance(model, type) and issubclass(model, schema.Section)
        model = model.model_fields[part].annotation if is_section else typing.get_args(model)[-1]
    return list(model.model_fields)


def _with_absolute_paths(given: ComponentSettings, file: Path) -> ComponentSettings:
    def path(text: str) -> str:
        return str(_relative_to(file, text))

    paths = {
        "chart": given.chart and (given.chart if "://" in given.chart else path(given.chart)),
        "values_files": [_relative_to(file, values) for values in given.values_files],
        "programs": given.programs and path(given.programs),
        "images": {key: path(text) if is_archive(text) else text for key, text in given.images.items()},
    }
    return given.model_copy(update=paths)


def is_archive(image: str) -> bool:
    return image.startswith(("/", ".", "~")) or image.endswith((".tar", ".tar.gz", ".tgz"))
