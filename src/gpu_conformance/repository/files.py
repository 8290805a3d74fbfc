"""Finds and parses files of manifests."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gpu_conformance.errors import BadInput
from gpu_conformance.model.site import Manifest
from gpu_conformance.yaml_file import IS_A_TEMPLATE, Document, Location, parse_documents, read_text

MAX_MIB = 8
NOUN = "a file of manifests"
CHART_FILE = "Chart.yaml"
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SUFFIXES = (".yaml", ".yml", ".json")
_HELM = re.compile(r"^[^#\n]*?\{\{[^}\n]{0,200}?\.(Values|Release|Chart)\.", re.M)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?[=-]([^}\n]*))?\})")


def shown(file: Path) -> str:
    """Returns the path as messages give it: from the current folder, if it is inside that."""
    file = Path(os.path.normpath(file))
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATIONS if os.path.isfile(folder / name)), None)  # noqa: PTH113


def is_chart(folder: Path) -> bool:
    return os.path.isfile(folder / CHART_FILE)  # noqa: PTH113 (pathlib raises PermissionError)


def sources_in(place: Path, ignored: list[str]) -> list[Path]:
    """Lists manifest files, and the folders of charts and kustomizations. Follows links, and skips hidden names."""
    if not os.path.isdir(place):  # noqa: PTH112 (pathlib raises PermissionError)
        return [place.parent if place.name in (*KUSTOMIZATIONS, CHART_FILE) and place.exists() else place]

    def refuse(error: OSError) -> None:
        raise BadInput(f"{shown(Path(error.filename))}: {error.strerror}")

    found, visited = [], set[str]()
    for top, folders, names in os.walk(place, onerror=refuse, followlinks=True):
        is_new = (real := os.path.realpath(top)) not in visited  # a link may lead back to a parent
        visited.add(real)
        if is_new and (kustomization_in(Path(top)) or is_chart(Path(top))):
            found.append(Path(top))
            is_new = False
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        for file in [Path(top, name) for name in names if is_new and not name.startswith(".")]:
            if file.suffix.lower() in _SUFFIXES or not file.exists():
                found.append(file)
            else:
                ignored.append(shown(file))
    if not found:
        raise BadInput(f"{shown(place)}: the folder has no file that ends in {', '.join(_SUFFIXES)}")
    return sorted(found)


def substituted(text: str, variables: Mapping[str, str]) -> str:
    """Fills in `$NAME`, `${NAME}` and `${NAME:=default}`, as envsubst and Flux do. Any other placeholder stays."""

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1] or match[2], match[0] if match[3] is None else match[3])

    return _VARIABLE.sub(value, text)


def placeholders(text: str) -> list[str]:
    return list(dict.fromkeys(match[1] or match[2] for match in _VARIABLE.finditer(text)))


def read(file: Path, variables: Mapping[str, str]) -> list[Manifest]:
    name, text = shown(file), substituted(read_text(file, NOUN, MAX_MIB), variables)
    if "{{" in text and (template := _HELM.search(text)):
        raise BadInput(f"{name}:{text.count(chr(10), 0, template.start()) + 1}: {IS_A_TEMPLATE}")
    try:
        return parsed(text, file)
    except BadInput as error:
        unset = placeholders("\n".join(re.findall(r"^\s*\$.*", text, re.M)))  # these stand for whole lines
        raise BadInput(f"{error}. Set {', '.join(unset[:5])} in site.variables" if unset else str(error)) from None


def parsed(text: str, file: Path, place: str = "") -> list[Manifest]:
    """Rendered text has a `place` for all its objects, because its line numbers are in no file."""
    documents = parse_documents(text, Path(place) if place else file, NOUN, MAX_MIB)
    return [found for document in documents for found in _objects(file, place, document, document.plain)]


def _objects(file: Path, given: str, document: Document, data: Any, where: Location = ()) -> Iterator[Manifest]:
    place = given or f"{shown(file)}:{document.line(where)}"
    if not isinstance(data, dict) or not all(isinstance(data.get(key), str) for key in ("apiVersion", "kind")):
        raise BadInput(f"{place}: this is not a Kubernetes object, because it lacks `apiVersion` or `kind`")
    if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?v\w+", data["apiVersion"]):
        raise BadInput(f"{place}: {data['apiVersion']!r} is not an API version; write it like batch/v1")
    if data["kind"].endswith("List") and isinstance(items := data.get("items", []) or [], list):
        item_kind = data["kind"].removesuffix("List")
        item_type = {"apiVersion": data["apiVersion"], "kind": item_kind} if item_kind else {}
        for index, item in enumerate(items):
            typed = item_type | item if isinstance(item, dict) else item
            yield from _objects(file, given, document, typed, (*where, "items", index))
        return
    metadata = data.get("metadata")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name") or metadata.get("generateName"), str):
        raise BadInput(f"{place}: this {data['kind']} has no `metadata.name`, or it is not text")
    for key in ("labels", "annotations"):
        if not isinstance(metadata.get(key) or {}, dict):
            raise BadInput(f"{place}: `metadata.{key}` must be keys with values")
    metadata["name"] = metadata.get("name") or metadata["generateName"].rstrip("-.")
    yield Manifest(place, data, file)
