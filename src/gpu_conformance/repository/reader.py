"""Follows the user's files and folders to the manifests that they deploy."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.kube.kinds import is_cluster_scoped
from gpu_conformance.model.site import Manifest
from gpu_conformance.repository import files, gitops
from gpu_conformance.repository.charts import HelmRelease
from gpu_conformance.repository.files import shown
from gpu_conformance.repository.gitops import Folder, Unresolved
from gpu_conformance.repository.kustomize import Kustomization

MAX_OBJECTS, MAX_LEVELS = 5000, 10


@dataclass
class Reader:
    variables: Mapping[str, str] = field(default_factory=dict)
    is_component: Callable[[HelmRelease], bool] = lambda _: False
    """Whether a release installs a component. Those are put into `releases`, and are not rendered."""
    releases: list[HelmRelease] = field(default_factory=list)
    unresolved: dict[str, str] = field(default_factory=dict)
    """What could not be read offline: the reason, by the place that refers to it."""
    empty: list[str] = field(default_factory=list)  # files that hold no object
    ignored: list[str] = field(default_factory=list)  # files in a folder that lack a manifest's extension
    _seen: set[str] = field(default_factory=set)

    def read(self, place: Path | HelmRelease) -> list[Manifest]:
        """Returns the objects that the place deploys. What an earlier call has read is not read again."""
        return self._follow(self._from(Folder(place) if isinstance(place, Path) else place), 0)

    def _follow(self, manifests: Sequence[Manifest], level: int) -> list[Manifest]:
        found = []
        for manifest in manifests:
            if (sources := gitops.sources_of(manifest, manifests)) is None:
                found.append(manifest)
            for source in sources or ():
                if level >= MAX_LEVELS:
                    raise BadInput(f"{manifest}: objects may deploy each other to at most {MAX_LEVELS} levels")
                if isinstance(source, Unresolved):
                    self._leave_out(str(manifest), [source.reason])
                else:
                    found += self._follow(self._from(source), level + 1)
            _refuse_too_many(found)
        return found

    def _from(self, source: Folder | HelmRelease) -> list[Manifest]:
        found = self._of_folder(source) if isinstance(source, Folder) else self._of_release(source)
        return [_in_namespace(manifest, source.namespace) for manifest in found]

    def _of_release(self, release: HelmRelease) -> list[Manifest]:
        if self.is_component(release):
            self.releases.append(release)
            return []
        found = release.render() if release.folder else []
        remote = [] if release.folder else [f"its chart {release.chart} is not in this repository"]
        self._leave_out(release.place, remote or release.unresolved)
        if release.folder and not found and not release.unresolved:
            self.empty.append(release.place)
        return found

    def _of_folder(self, folder: Folder) -> list[Manifest]:
        variables = {**folder.variables, **self.variables}
        paths = files.sources_in(folder.path, self.ignored)
        paths = [path for path in paths if folder.is_recursive or folder.path in (path, path.parent)]
        if folder.overlay:
            kustomizations = {folder.path: Kustomization(folder.path, folder.overlay, paths)}
            paths = [folder.path]
        else:
            kustomizations = {path: Kustomization(path) for path in paths if files.kustomization_in(path)}
        # A base that an overlay includes is deployed only through that overlay.
        included = {part for top in kustomizations.values() for part in top.parts if part != top.folder}
        found: list[Manifest] = []
        for path in [path for path in paths if self._is_new(path, folder, variables)]:
            if kustomization := kustomizations.get(path):
                if kustomization.folder in included or (kustomization.is_component and path != folder.path):
                    continue
                own = kustomization.render(variables)
                self.unresolved |= kustomization.unresolved
                self.empty += [] if own or kustomization.unresolved else [shown(path)]
            elif files.is_chart(path):
                own = self._of_release(HelmRelease.of_folder(path))
            else:
                own = files.read(path, variables)
                self.empty += [] if own else [shown(path)]
            _refuse_too_many(found := [*found, *own])
        return found

    def _is_new(self, path: Path, folder: Folder, variables: Mapping[str, str]) -> bool:
        key = repr((os.path.realpath(path), folder.namespace, folder.overlay, variables))
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _leave_out(self, place: str, reasons: Iterable[str]) -> None:
        if reason := "; ".join([*filter(None, [self.unresolved.get(place)]), *reasons]):
            self.unresolved[place] = reason


def _refuse_too_many(found: Sequence[Manifest]) -> None:
    if len(found) > MAX_OBJECTS:
        place = found[MAX_OBJECTS].place
        raise BadInput(f"{place}: a site may have at most {MAX_OBJECTS} queue objects, and as many jobs")


def _in_namespace(manifest: Manifest, namespace: str) -> Manifest:
    """kustomize gives a namespace to every custom resource, even to one that can have none."""
    metadata = dict(manifest.obj["metadata"])
    if is_cluster_scoped(manifest.group, manifest.kind):
        metadata.pop("namespace", None)
    elif namespace and not metadata.get("namespace"):
        metadata["namespace"] = namespace
    return replace(manifest, obj=manifest.obj | {"metadata": metadata})
