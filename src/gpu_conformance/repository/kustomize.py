"""Renders a kustomization with kubectl, offline, and finds the file and line that each object comes from."""

import contextlib
import functools
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpu_conformance import commands, scratch
from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.limits import USUAL
from gpu_conformance.model.site import Manifest
from gpu_conformance.repository import files
from gpu_conformance.repository.files import shown
from gpu_conformance.sources import tools
from gpu_conformance.sources.chart_contents import strings_in
from gpu_conformance.text import nearest
from gpu_conformance.yaml_file import Location, read_documents

MAX_KUSTOMIZATIONS = 500
_INCLUDES = ("resources", "bases", "components")
_REMOTE = re.compile(r"(git::)?([a-z]+://|git@|(github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)[/:])\S+\Z")
_ORIGIN = "config.kubernetes.io/origin"
_OFFLINE = {"PATH": os.devnull} | dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "127.0.0.1:1") | {"NO_PROXY": ","}
"""A plug-in's configuration could still name a URL. With this, kustomize finds no Git and reaches no server."""


@dataclass
class Kustomization:
    """A kustomization and all that it includes, without the parts that are not in the repository."""

    folder: Path
    overlay: Obj = field(default_factory=dict)
    """What Flux or Argo CD adds. They add it to the folder's kustomization, or to one of all its `sources`."""
    sources: Sequence[Path] = ()
    parts: dict[Path, Obj] = field(default_factory=dict)
    unresolved: dict[str, str] = field(default_factory=dict)
    """Why each remote part was left out, by its place."""
    _patches: list[tuple[str, Obj]] = field(default_factory=list)  # the place of each, and what it applies to

    def __post_init__(self) -> None:
        self.sources = [path.relative_to(self.folder) for path in self.sources]
        self.folder = self.folder.resolve()
        waiting = [self.folder]
        while waiting:
            if (folder := waiting.pop()) not in self.parts:
                waiting += self._add(folder)
            if len(self.parts) > MAX_KUSTOMIZATIONS:
                raise BadInput(f"{shown(self.folder)}: a kustomization may include at most {MAX_KUSTOMIZATIONS} others")

    @property
    def is_component(self) -> bool:
        return self.parts[self.folder].get("kind") == "Component"

    def render(self, variables: Mapping[str, str]) -> list[Manifest]:
        """Renders a copy. If it cannot be rendered without its remote parts, the result is empty."""
        place = shown(files.kustomization_in(self.folder) or self.folder)
        with tempfile.TemporaryDirectory(dir=scratch.folder()) as root:
            top = self._copy_to(Path(root).resolve())
            command: list[str | Path] = [tools.client("kubectl"), "kustomize", top]
            try:
                command.append("--load-restrictor=LoadRestrictionsNone")  # as Flux does
                text = commands.run(command, seconds=USUAL.timer, env=_OFFLINE)
            except commands.CommandFailed as error:
                lines = [line for line in error.output.splitlines() if not line.startswith("# Warning")]
                said = " ".join(lines).replace(str(Path(root).resolve()), "").removeprefix("error: ")
                if not self.unresolved:
                    raise BadInput(f"{place}: kustomize cannot render it: {said}") from None
                self.unresolved[place] = f"kustomize cannot render it without its remote parts: {said}"
                return []
        written = functools.cache(_objects_of)
        rendered = files.parsed(files.substituted(text, variables), self.folder / files.KUSTOMIZATIONS[0], place)
        found = []
        for manifest in rendered:
            notes = objects.annotations(manifest.obj)
            origin = re.search(r"^(?:path|configuredIn): (.+)$", notes.pop(_ORIGIN, ""), re.M)
            if not notes:
                manifest.obj["metadata"].pop("annotations", None)
            file = Path(os.path.normpath(self.folder / origin[1])) if origin else manifest.file
            found.append(self._placed(manifest, file, written(file)))
        return found

    def _add(self, folder: Path) -> Iterator[Path]:
        """Reads one kustomization, and yields the folders that it includes."""
        kept = self.parts[folder] = Obj()
        if file := files.kustomization_in(folder):
            documents = read_documents(file, "a kustomization")
            if len(documents) != 1 or not isinstance(own := documents[0].plain, dict):
                raise BadInput(f"{shown(file)}: a kustomization is one document of keys with values")
            self._keep(kept, own, folder, lambda where: f"{shown(file)}:{documents[0].line(where)}")
        elif folder == self.folder:
            kept["resources"] = list(map(str, self.sources))
        else:
            raise BadInput(f"{shown(folder)}: a kustomization includes this folder, and it has no kustomization.yaml")
        if folder == self.folder:
            self._keep(kept, self.overlay, folder, lambda _: f"the object that deploys {shown(folder)}")
        for entry in [entry for key in _INCLUDES for entry in strings_in(kept.get(key))]:
            if (folder / entry).is_dir():
                yield (folder / entry).resolve()

    def _keep(self, kept: Obj, given: Obj, folder: Path, place_of: Callable[[Location], str]) -> None:
        for key, value in given.items():
            if isinstance(value, list):
                entries = [(place_of((key, index)), entry) for index, entry in enumerate(value)]
                kept[key] = [*kept.get(key, ()), *self._local_entries(folder, key, entries)]
            else:
                kept[key] = value

    def _local_entries(self, folder: Path, key: str, entries: list[tuple[str, object]]) -> Iterator[object]:
        for place, entry in entries:
            path = entry if isinstance(entry, str) else objects.text(entry, "path")
            if key == "helmCharts":
                self.unresolved[f"{place}: {objects.text(entry, 'name')}"] = "`helmCharts` are not rendered"
            elif _REMOTE.match(path):
                self.unresolved[f"{place}: {path}"] = "it is remote, and was not read"
            elif key in _INCLUDES and not os.path.exists(target := folder / path):  # noqa: PTH110
                others = [other.name for other in target.parent.glob("*")]
                raise BadInput(f"{place}: there is no {path}" + (f"; {nearest(target.name, others)}" if others else ""))
            else:
                if key.startswith("patches"):
                    self._patches += _targets(folder, place, entry)
                yield entry

    def _copy_to(self, root: Path) -> Path:
        """Writes the kustomizations at the same paths under `root`, with links to the files that they may read."""

        def copy_of(path: Path) -> Path:
            return root / Path(os.path.normpath(path)).relative_to(path.anchor)

        for folder in self.parts:
            copy_of(folder).mkdir(parents=True, exist_ok=True)
        for folder, part in self.parts.items():
            origins = {"buildMetadata": ["originAnnotations"]} if folder == self.folder else {}
            (copy_of(folder) / files.KUSTOMIZATIONS[0]).write_text(json.dumps(part | origins))
            named = [folder / text.rpartition("=")[2] for text in strings_in(part)]
            for path in [*folder.iterdir(), *named]:
                is_included = path in named and os.path.isdir(path) and path.resolve() in self.parts  # noqa: PTH112
                is_file = os.path.isfile(path) and path.name not in files.KUSTOMIZATIONS  # noqa: PTH113
                if (is_file or is_included) and not os.path.lexists(link := copy_of(path)):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(copy_of(path.resolve()) if is_included else path)
        return copy_of(self.folder)

    def _placed(self, manifest: Manifest, file: Path, written: list[Manifest]) -> Manifest:
        """kustomize may have added a prefix or a suffix to the name, and changed the namespace."""
        alike = [other for other in written if other.kind == manifest.kind and other.name in manifest.name]
        alike.sort(key=lambda other: (len(other.name), other.namespace == manifest.namespace), reverse=True)
        place, names = (alike[0].place, {manifest.name, alike[0].name}) if alike else (shown(file), {manifest.name})
        patches = [where for where, target in self._patches if _applies(target, manifest.kind, names)]
        return replace(manifest, place=place + (f", patched in {' and '.join(patches)}" if patches else ""), file=file)


def _objects_of(file: Path) -> list[Manifest]:
    """Returns nothing for a file that only kustomize can read, such as one that generates an object."""
    with contextlib.suppress(BadInput):
        return files.read(file, {})
    return []


def _targets(folder: Path, place: str, patch: object) -> list[tuple[str, Obj]]:
    """Returns the kind and the name of what a patch applies to. A patch with no `target` is a part of that object."""
    text = patch if isinstance(patch, str) else objects.text(patch, "path") or objects.text(patch, "patch")
    is_file = os.path.isfile(folder / text)  # noqa: PTH113 (pathlib raises for a long name)
    if isinstance(target := objects.dig(patch, "target"), dict):
        return [(shown(folder / text) if is_file else place, target)]
    with contextlib.suppress(BadInput):
        parts = files.read(folder / text, {}) if is_file else files.parsed(text, folder, place)
        return [(part.place, {"kind": part.kind, "name": re.escape(part.name)}) for part in parts]
    return []


def _applies(target: Obj, kind: str, names: set[str]) -> bool:
    with contextlib.suppress(re.error):
        has_name = any(re.fullmatch(objects.text(target, "name") or ".*", name) for name in names)
        return has_name and objects.text(target, "kind") in ("", kind)
    return False
