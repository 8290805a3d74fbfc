"""What an Argo CD Application, a Flux HelmRelease or a Flux Kustomization deploys."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig, maps, text
from gpu_conformance.model.site import Manifest
from gpu_conformance.repository import files
from gpu_conformance.repository.charts import HelmRelease, Layer, read_values, values_in
from gpu_conformance.yaml_file import MAX_DEPTH, parse_documents

_OVERLAY_KEYS = ("patches", "components", "namePrefix", "nameSuffix", "commonLabels")


@dataclass(frozen=True)
class Folder:
    """Manifests or a kustomization in the repository."""

    path: Path
    namespace: str = ""
    """The namespace of its objects that name none."""
    overlay: Obj = field(default_factory=dict)
    """The fields of a kustomization that is put on top of it."""
    variables: dict[str, str] = field(default_factory=dict)
    is_recursive: bool = True


@dataclass(frozen=True)
class Unresolved:
    reason: str


Source = HelmRelease | Folder | Unresolved


def sources_of(manifest: Manifest, neighbours: Sequence[Manifest]) -> list[Source] | None:
    """Returns None for an object that deploys nothing. `neighbours` may hold the objects that it refers to."""
    match manifest.group, manifest.kind:
        case "argoproj.io", "Application":
            return list(_of_application(manifest))
        case "argoproj.io", "ApplicationSet":
            return [Unresolved("only Argo CD can run its generators; give an Application that it makes")]
        case "helm.toolkit.fluxcd.io", "HelmRelease":
            return [_of_helm_release(manifest, neighbours)]
        case "kustomize.toolkit.fluxcd.io", "Kustomization":
            return [_of_kustomization(manifest, neighbours)]
    return None


def _in_repository(manifest: Manifest, path: str) -> Path | None:
    """Finds a path from the repository's root. Without a `.git`, the root is the nearest folder that has the path."""
    folders = list(manifest.file.resolve().parents)
    roots = [folder for folder in folders if (folder / ".git").exists()]
    # A repository may be checked out, or kept as an example, in a folder of another.
    inside = folders[: folders.index(roots[0])] if roots else folders
    return next((found for root in [*roots[:1], *inside] if (found := root / path.lstrip("/")).exists()), None)


def _absent(path: str) -> str:
    return f"{path} is not in this repository"


def _of_application(manifest: Manifest) -> Iterator[Source]:
    spec, namespace = manifest.obj.get("spec"), text(manifest.obj, "spec", "destination", "namespace")
    sources = [source for source in maps(spec, "sources") or [dig(spec, "source")] if isinstance(source, dict)]
    if not (sources := [source for source in sources if source.keys() & {"chart", "path"} or "ref" not in source]):
        yield Unresolved("it has no source")
    for source in sources:
        path, url = text(source, "path"), text(source, "repoURL")
        if chart := text(source, "chart") or (url.startswith("oci://") and url.rpartition("/")[2]):
            release = HelmRelease(manifest.place, chart, version=str(source.get("targetRevision", "")))
        elif "plugin" in source:
            yield Unresolved(f"only Argo CD can run the plug-in that renders {path}")
            continue
        elif not (folder := _in_repository(manifest, path)):
            if "helm" not in source:
                yield Unresolved(_absent(path))
                continue
            release = HelmRelease(manifest.place, Path(path).name, version=str(source.get("targetRevision", "")))
        elif files.is_chart(folder):
            release = HelmRelease.of_folder(folder, manifest.place)
        else:
            overlay = _overlay(dig(source, "kustomize"), text(source, "kustomize", "namespace"))
            yield Folder(folder, namespace, overlay, is_recursive=bool(dig(source, "directory", "recurse")))
            continue
        release.name, release.namespace = text(source, "helm", "releaseName") or manifest.name, namespace
        _add_argo_values(release, manifest, dig(source, "helm"))
        yield release


def _add_argo_values(release: HelmRelease, manifest: Manifest, helm: Any) -> None:
    """In Argo CD's order: files, then `valuesObject` or else `values`, then parameters."""
    for name in _texts(helm, "valueFiles"):
        if from_root := re.fullmatch(r"(?:\$[\w-]+)?/(.+)", name):
            file = _in_repository(manifest, from_root[1])
        else:
            file = release.folder / name if release.folder else None
        if file and file.is_file():
            release.layers.append(read_values(file))
        elif not dig(helm, "ignoreMissingValueFiles") or "://" in name:
            release.unresolved.append(f"its value file {_absent(name)}")
    if inline := dig(helm, "valuesObject") or dig(helm, "values"):
        release.layers.append(_layer(manifest.place, inline))
    for parameter in maps(helm, "parameters"):
        given = str(parameter.get("value", ""))
        _set(release, manifest.place, text(parameter, "name"), given if parameter.get("forceString") else _typed(given))
    if maps(helm, "fileParameters"):
        release.unresolved.append("its fileParameters were not applied")


def _of_helm_release(manifest: Manifest, neighbours: Sequence[Manifest]) -> HelmRelease:
    spec = manifest.obj.get("spec")
    chart = dig(spec, "chart", "spec")
    release = HelmRelease(manifest.place, Path(text(chart, "chart")).name, None, str(dig(chart, "version", default="")))
    if reference := dig(spec, "chartRef"):
        source = _neighbour(neighbours, reference)
        release.chart = text(source, "spec", "url").rpartition("/")[2] or text(reference, "name")
        release.version = str(dig(source, "spec", "ref", "tag") or dig(source, "spec", "ref", "semver", default=""))
    elif text(chart, "sourceRef", "kind") == "GitRepository":
        folder = _in_repository(manifest, text(chart, "chart"))
        release = HelmRelease.of_folder(folder, manifest.place) if folder and files.is_chart(folder) else release
    release.name = text(spec, "releaseName") or manifest.name
    release.namespace = text(spec, "targetNamespace") or manifest.namespace
    for name in _texts(chart, "valuesFiles"):
        if release.folder and (file := _in_repository(manifest, name)):
            release.layers.append(read_values(file))
        elif name != "values.yaml":
            release.unresolved.append(f"its value file {_absent(name)}")
    single_values = []
    for entry in maps(spec, "valuesFrom"):
        stored = dig(_config_map(neighbours, entry), text(entry, "valuesKey") or "values.yaml")
        if not isinstance(stored, str):
            release.unresolved.append(f"valuesFrom {entry.get('kind')} {entry.get('name')} is not in the files")
        elif target := text(entry, "targetPath"):
            single_values.append((target, _typed(stored)))
        else:
            release.layers.append(_layer(f"ConfigMap {entry['name']} of {manifest.place}", stored))
    release.layers.append(_layer(manifest.place, dig(spec, "values", default={})))
    for target, value in single_values:  # in Flux, these override the inline values
        _set(release, manifest.place, target, value)
    if dig(spec, "postRenderers"):
        release.unresolved.append("its postRenderers were not applied")
    return release


def _of_kustomization(manifest: Manifest, neighbours: Sequence[Manifest]) -> Source:
    spec = manifest.obj.get("spec")
    if not (folder := _in_repository(manifest, path := text(spec, "path"))):
        return Unresolved(_absent(path))
    given = [_config_map(neighbours, entry) for entry in maps(spec, "postBuild", "substituteFrom")]
    given.append(dig(spec, "postBuild", "substitute"))
    variables = {key: str(value) for part in given if isinstance(part, dict) for key, value in part.items()}
    return Folder(folder, overlay=_overlay(spec, text(spec, "targetNamespace")), variables=variables)


def _overlay(options: Any, namespace: str) -> Obj:
    given = {key: dig(options, key) for key in _OVERLAY_KEYS} | {"namespace": namespace}
    return {key: value for key, value in given.items() if value}


def _neighbour(neighbours: Sequence[Manifest], reference: Obj) -> Obj | None:
    wanted = (text(reference, "kind"), text(reference, "name"))
    return next((other.obj for other in neighbours if (other.kind, other.name) == wanted), None)


def _config_map(neighbours: Sequence[Manifest], reference: Obj) -> Any:
    """A Secret in Git is encrypted, so only a ConfigMap is read."""
    return dig(_neighbour(neighbours, reference), "data") if reference.get("kind") == "ConfigMap" else None


def _texts(obj: Any, key: str) -> list[str]:
    return list(map(str, found)) if isinstance(found := dig(obj, key), list) else []


def _layer(place: str, values: Any) -> Layer:
    if isinstance(values, dict):
        return place, values
    return place, values_in(parse_documents(str(values), Path(f"the values in {place}"), "a values file", 1), place)


def _typed(value: str) -> object:
    """Returns the value as `helm --set` reads it."""
    is_number = re.fullmatch(r"0|-?[1-9]\d{0,17}", value)
    return int(value) if is_number else {"true": True, "false": False, "null": None}.get(value.lower(), value)


def _set(release: HelmRelease, place: str, path: str, value: Any) -> None:
    keys = re.split(r"(?<!\\)\.", path)
    if "[" in path or len(keys) > MAX_DEPTH or str(value).startswith("{"):
        release.unresolved.append(f"its parameter {path} sets a list, and was not applied")
        return
    for key in reversed(keys):
        value = {key.replace("\\.", "."): value}
    release.layers.append((place, value))
