"""Reads the user's Kubernetes manifests from files and folders."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.site import Manifest
from gpu_conformance.yaml_file import IS_A_TEMPLATE, Document, Location, parse_documents, read_text

MAX_MIB, MAX_OBJECTS = 8, 5000
_NOUN, _SUFFIXES = "a file of manifests", (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "kustomization")
_GITOPS = {
    ("argoproj.io", "Application"): "an Argo CD Application",
    ("argoproj.io", "ApplicationSet"): "an Argo CD ApplicationSet",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "a Flux HelmRelease",
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): "a Flux Kustomization",
    ("kustomize.config.k8s.io", "Kustomization"): "a kustomization",
    ("kustomize.config.k8s.io", "Component"): "a kustomize component",
}
_HELM = re.compile(r"^[^#\n]*?\{\{[^}\n]{0,200}?\.(Values|Release|Chart)\.", re.M)
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
_ADDED_BY_CLUSTER = re.compile(
    r"kubectl\.kubernetes\.io/last-applied-configuration|(batch\.kubernetes\.io/)?(controller-uid|job-name|job-tracking)"
    r"|deployment\.kubernetes\.io/revision"
)


@dataclass
class SiteFiles:
    manifests: list[Manifest] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)  # files that hold no object
    ignored: list[str] = field(default_factory=list)  # files in a folder that lack a manifest's extension


def read_site_files(*lists: Iterable[Path]) -> SiteFiles:
    """Reads lists of files and folders, recursively. A file that is in several lists is read once."""
    found, stored, seen = SiteFiles(), list[tuple[str, Obj]](), set[Path]()
    for places in lists:
        limit = len(stored) + MAX_OBJECTS
        for file in [file for place in places for file in _files(place, found.ignored)]:
            if (real := Path(os.path.realpath(file))) in seen:
                continue
            seen.add(real)
            name, in_file = _relative(file), _read(file)
            stored += in_file
            if not in_file:
                found.empty.append(name)
            if len(stored) > limit:
                raise BadInput(f"{name}: a site may have at most {MAX_OBJECTS} queue objects, and as many jobs")
    by_uid = {obj["metadata"].get("uid"): obj for _, obj in stored if isinstance(obj["metadata"].get("uid"), str)}
    found.manifests = [Manifest(place, as_written(obj)) for place, obj in stored if not _has_owner_in(obj, by_uid)]
    return found


def refuse_gitops_object(data: Any, place: str, instead: str) -> None:
    """Rejects an Argo CD, Flux or kustomize object. It only points at manifests, so the wrong thing would be tested."""
    if isinstance(data, dict) and isinstance(kind := data.get("kind"), str):
        group = str(data.get("apiVersion", "")).rpartition("/")[0]
        if title := _GITOPS.get((group, kind)):
            raise BadInput(f"{place}: this is {title}, which the suite cannot read yet; give {instead}")


def _read(file: Path) -> list[tuple[str, Obj]]:
    name = _relative(file)
    if file.name.lower() in _KUSTOMIZATIONS:
        raise BadInput(f"{name}: the suite cannot read a kustomization yet; give the output of `kubectl kustomize`")
    text = read_text(file, _NOUN, MAX_MIB)
    if "{{" in text and (template := _HELM.search(text)):
        raise BadInput(f"{name}:{text.count(chr(10), 0, template.start()) + 1}: {IS_A_TEMPLATE}")
    documents = parse_documents(text, file, _NOUN, MAX_MIB)
    return [found for document in documents for found in _objects(name, document, document.plain)]


def _files(place: Path, ignored: list[str]) -> list[Path]:
    """Lists the manifest files. Follows links, and skips hidden files and folders such as `.git`."""
    if not os.path.isdir(place):  # noqa: PTH112 (pathlib raises PermissionError)
        return [place]

    def refuse(error: OSError) -> None:
        raise BadInput(f"{_relative(Path(error.filename))}: {error.strerror}")

    files, visited = [], set[str]()
    for top, folders, names in os.walk(place, onerror=refuse, followlinks=True):
        is_new = (real := os.path.realpath(top)) not in visited  # a link may lead back to a parent
        visited.add(real)
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        for file in [Path(top, name) for name in names if is_new and not name.startswith(".")]:
            if file.suffix.lower() in _SUFFIXES or file.name.lower() in _KUSTOMIZATIONS or not file.exists():
                files.append(file)
            else:
                ignored.append(_relative(file))
    if not files:
        raise BadInput(f"{_relative(place)}: the folder has no file that ends in {', '.join(_SUFFIXES)}")
    # A kustomization comes first, because the patches beside it would be refused with a less helpful message.
    return sorted(files, key=lambda file: (file.name.lower() not in _KUSTOMIZATIONS, file))


def _has_owner_in(obj: Obj, by_uid: Mapping[str, Obj]) -> bool:
    """Whether its owner is in the site too, as in the output of `kubectl get jobs,pods`."""

    def owner_of(owned: Obj) -> Obj | None:
        uids = [objects.text(reference, "uid") for reference in objects.maps(owned, "metadata", "ownerReferences")]
        return next((by_uid[uid] for uid in uids if uid in by_uid), None)

    chain = [obj]
    while owner := owner_of(chain[-1]):
        if any(owner is link for link in chain):  # objects that own each other would all be lost
            return False
        chain.append(owner)
    return len(chain) > 1


def _relative(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def _objects(file: str, document: Document, data: Any, where: Location = ()) -> Iterator[tuple[str, Obj]]:
    place = f"{file}:{document.line(where)}"
    refuse_gitops_object(data, place, "the manifests that it deploys")
    if not isinstance(data, dict) or not all(isinstance(data.get(key), str) for key in ("apiVersion", "kind")):
        raise BadInput(f"{place}: this is not a Kubernetes object, because it lacks `apiVersion` or `kind`")
    if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?v\w+", data["apiVersion"]):
        raise BadInput(f"{place}: {data['apiVersion']!r} is not an API version; write it like batch/v1")
    if data["kind"].endswith("List") and isinstance(items := data.get("items", []) or [], list):
        item_kind = data["kind"].removesuffix("List")
        item_type = {"apiVersion": data["apiVersion"], "kind": item_kind} if item_kind else {}
        for index, item in enumerate(items):
            typed = item_type | item if isinstance(item, dict) else item
            yield from _objects(file, document, typed, (*where, "items", index))
        return
    metadata = data.get("metadata")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name") or metadata.get("generateName"), str):
        raise BadInput(f"{place}: this {data['kind']} has no `metadata.name`, or it is not text")
    for key in ("labels", "annotations"):
        if not isinstance(metadata.get(key) or {}, dict):
            raise BadInput(f"{place}: `metadata.{key}` must be keys with values")
    yield place, data


def as_written(obj: dict[str, Any]) -> dict[str, Any]:
    """Returns the object without the fields that a cluster adds when it stores one."""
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
                part[key] = {name: text for name, text in part[key].items() if not _ADDED_BY_CLUSTER.fullmatch(name)}
    return clean
