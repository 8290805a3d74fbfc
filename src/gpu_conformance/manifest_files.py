"""Reads Kubernetes manifests as people keep them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gpu_conformance.errors import BadInput
from gpu_conformance.model.site import Manifest
from gpu_conformance.text import learn_secrets
from gpu_conformance.yaml_file import IS_A_TEMPLATE, Document, Location, parse_documents, read_text

MAX_MIB, MAX_OBJECTS = 8, 5000
_NOUN, _SUFFIXES = "a file of manifests", (".yaml", ".yml", ".json")
_NO_MANIFESTS = ("kustomization.yaml", "kustomization.yml")
_HELM = re.compile(r"^[^#\n]*?\{\{[^}\n]{0,200}?\.(Values|Release|Chart)\.", re.M)
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
_ADDED_BY_THE_CLUSTER = re.compile(
    r"kubectl\.kubernetes\.io/last-applied-configuration|(batch\.kubernetes\.io/)?(controller-uid|job-name|job-tracking)"
    r"|deployment\.kubernetes\.io/revision"
)


def read_manifests(places: Iterable[Path]) -> list[Manifest]:
    """Of files, and of folders with all that is below them."""
    found: list[Manifest] = []
    for file in dict.fromkeys(file for place in places for file in _files(place)):
        text = read_text(file, _NOUN, MAX_MIB)
        if "{{" in text and (template := _HELM.search(text)):
            raise BadInput(f"{_shown(file)}:{text.count(chr(10), 0, template.start()) + 1}: {IS_A_TEMPLATE}")
        for document in parse_documents(text, file, _NOUN, MAX_MIB):
            found += _objects(_shown(file), document, document.plain)
        if len(found) > MAX_OBJECTS:
            raise BadInput(f"{_shown(file)}: a site may have at most {MAX_OBJECTS} queue objects, and as many jobs")
    learn_secrets([each.obj for each in found])
    return found


def _files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    below = [each for each in sorted(place.rglob("*")) if each.suffix in _SUFFIXES and each.name not in _NO_MANIFESTS]
    shown = [each for each in below if not any(part.startswith(".") for part in each.relative_to(place).parts)]
    if not (files := [each for each in shown if not each.is_dir()]):
        raise BadInput(f"{_shown(place)}: the folder has no file that ends in {', '.join(_SUFFIXES)}")
    return files


def _shown(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def _objects(file: str, document: Document, data: Any, where: Location = ()) -> Iterator[Manifest]:
    place = f"{file}:{document.line(where)}"
    if not isinstance(data, dict) or not all(isinstance(data.get(key), str) for key in ("apiVersion", "kind")):
        raise BadInput(f"{place}: this is no Kubernetes object, because it lacks `apiVersion` or `kind`")
    if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?v\w+", data["apiVersion"]):
        raise BadInput(f"{place}: {data['apiVersion']!r} is no API version; write it like batch/v1")
    if data["kind"].endswith("List") and isinstance(items := data.get("items", []) or [], list):
        own = (
            {"apiVersion": data["apiVersion"], "kind": data["kind"].removesuffix("List")}
            if data["kind"] != "List"
            else {}
        )
        for index, item in enumerate(items):
            yield from _objects(
                file, document, own | item if isinstance(item, dict) else item, (*where, "items", index)
            )
        return
    metadata = data.get("metadata")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name") or metadata.get("generateName"), str):
        raise BadInput(f"{place}: this {data['kind']} has no `metadata.name`, or it is not text")
    for key in ("labels", "annotations"):
        if not isinstance(metadata.get(key) or {}, dict):
            raise BadInput(f"{place}: `metadata.{key}` must be keys with values")
    if not (metadata.get("uid") and metadata.get("ownerReferences")):  # its owner makes it again
        yield Manifest(place, as_written(data))


def as_written(obj: dict[str, Any]) -> dict[str, Any]:
    """Without what a cluster adds to an object that it stores."""
    given = obj["metadata"]
    metadata = {"name": given.get("name") or given["generateName"].rstrip("-.")}
    metadata |= {key: given[key] for key in _KEPT_METADATA if given.get(key)}
    rest = {key: value for key, value in obj.items() if key not in ("metadata", "status")}
    clean = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata} | rest
    if not given.get("uid") and "status" not in obj:
        return clean
    spec = clean.get("spec") if isinstance(clean.get("spec"), dict) else None
    if spec and obj["kind"] == "Job" and not spec.get("manualSelector"):
        spec.pop("selector", None)
    if spec and obj["kind"] == "Pod":
        for key in ("nodeName", "priority", "preemptionPolicy", "schedulingGates"):
            spec.pop(key, None)
    template = spec.get("template") if spec else None
    for part in (metadata, template.get("metadata") if isinstance(template, dict) else None):
        for key in ("labels", "annotations"):
            if isinstance(part, dict) and isinstance(part.get(key), dict):
                part[key] = {
                    name: each for name, each in part[key].items() if not _ADDED_BY_THE_CLUSTER.fullmatch(name)
                }
    return clean
