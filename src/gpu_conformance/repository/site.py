"""Reads the files of `site` in the settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.stored import as_written
from gpu_conformance.model.site import Manifest
from gpu_conformance.repository import files
from gpu_conformance.repository.charts import HelmRelease, read_values
from gpu_conformance.repository.reader import MAX_OBJECTS, Reader
from gpu_conformance.settings import SiteChart, SiteSettings


@dataclass
class SiteFiles:
    manifests: list[Manifest] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    unresolved: dict[str, str] = field(default_factory=dict)
    releases: list[HelmRelease] = field(default_factory=list)
    """The releases of components that the files hold."""


def read_site_files(site: SiteSettings, is_component: Callable[[HelmRelease], bool]) -> SiteFiles:
    reader, stored = Reader(site.variables, is_component), list[Manifest]()
    for places in (site.queues, site.jobs):
        limit = len(stored) + MAX_OBJECTS
        for place in places:
            stored += reader.read(place if isinstance(place, Path) else _release(place))
            if len(stored) > limit:
                raise BadInput(
                    f"{stored[limit].place}: a site may have at most {MAX_OBJECTS} queue objects, and as many jobs"
                )
    by_uid = {uid: item.obj for item in stored if (uid := objects.text(item.obj, "metadata", "uid"))}
    manifests = [replace(item, obj=as_written(item.obj)) for item in stored if not _has_owner_in(item.obj, by_uid)]
    return SiteFiles(manifests, reader.empty, reader.ignored, reader.unresolved, reader.releases)


def _release(given: SiteChart) -> HelmRelease:
    if not files.is_chart(given.chart):
        raise BadInput(f"{files.shown(given.chart)}: this is not a folder with a {files.CHART_FILE}")
    layers = [*map(read_values, given.values_files), ("the values in the settings", given.values)]
    return replace(HelmRelease.of_folder(given.chart), name=given.name, namespace=given.namespace, layers=layers)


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
