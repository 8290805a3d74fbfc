"""Reads an entry of `values_files`: plain Helm values, or whatever deploys the component's chart."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.repository import files
from gpu_conformance.repository.charts import HelmRelease, values_in
from gpu_conformance.repository.reader import Reader
from gpu_conformance.yaml_file import read_documents


def read_release(
    path: Path, charts: Collection[str], values_for: Callable[[Obj], Obj | None], variables: Mapping[str, str]
) -> HelmRelease:
    """`charts` has the names of the component's chart. `values_for` takes the component's own configuration file."""
    place = files.shown(path)
    if not os.path.isdir(path) and path.name not in (*files.KUSTOMIZATIONS, files.CHART_FILE):  # noqa: PTH112
        documents = read_documents(path, "a values file")
        plain = [document.plain for document in documents]
        if not (found := [at for at, data in enumerate(plain) if _is_an_object(data)]):
            return HelmRelease(place, "", layers=[(place, values_in(documents, place))])
        if len(found) == len(plain) and all(given := list(map(values_for, plain))):
            return HelmRelease(place, "", layers=[(place, merged({}, *filter(None, given)))])
        if not any("metadata" in plain[at] for at in found):
            raise BadInput(
                f"{place}:{documents[found[0]].line()}: this is a {plain[found[0]]['kind']} object, and not Helm values"
            )
    reader = Reader(variables, lambda release: release.of_chart(charts) is not None)
    others = reader.read(path)
    releases = [own for release in reader.releases if (own := release.of_chart(charts))]
    if len(releases) > 1:
        raise BadInput(f"{place}: {releases[0].place} and {releases[1].place} both install it; name only one")
    if not releases:
        # Helm would ignore an object's keys, and the run would test the defaults.
        seen = [f"{where}: {reason}" for where, reason in reader.unresolved.items()]
        seen += [f"{item.place}: this is a {item.kind} object, and not Helm values" for item in others[:1]]
        raise BadInput(f"{'; '.join(seen[:3]) or place}. Nothing in it installs the chart {min(charts)}")
    # Another chart beside it changes nothing in this release. A remote part of a kustomization may.
    remote = [f"{where}: {reason}" for where, reason in reader.unresolved.items() if "kustomization." in where.lower()]
    return replace(releases[0], unresolved=[*releases[0].unresolved, *remote])


def _is_an_object(data: object) -> bool:
    return isinstance(data, dict) and all(isinstance(data.get(key), str) for key in ("apiVersion", "kind"))
