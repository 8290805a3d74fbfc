"""Reads a live cluster, and writes the settings file and the files that it names."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.adapter.registry import controllers
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.capture import nodes, site
from gpu_conformance.capture.values import values_of
from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.report.folder import replace_file
from gpu_conformance.report.overview import plural
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.settings import STOCK, VERSION_PATTERN
from gpu_conformance.targets.existing.discovery import discover
from gpu_conformance.targets.existing.nodes import gpu_nodes
from gpu_conformance.versions import number

SETTINGS = "settings.yaml"


class _Reviewable(yaml.SafeDumper):
    """Writes a text of several lines, such as a scheduler's configuration, as a block."""


def _as_block(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Reviewable.add_representer(str, _as_block)


@dataclass
class Capture:
    settings: Obj = field(default_factory=dict)
    files: dict[str, list[Obj]] = field(default_factory=dict)
    """The YAML documents of each file, by its path in the folder."""
    notes: list[str] = field(default_factory=list)
    summary: str = ""


def read(api: Api, max_nodes: int) -> Capture:
    capture, components = Capture(), Obj()
    queues: list[tuple[Sites, list[Obj]]] = []
    jobs: list[Obj] = []
    for name, found in discover(api).items():
        if not isinstance(component := found.component, Chart) or not found.core or name in controllers():
            continue
        values, notes = values_of(api, component, found.core)
        capture.files[file := f"values/{name}.yaml"] = [values]
        components[name] = {"version": found.info.version, "values_files": [file]}
        if not re.fullmatch(VERSION_PATTERN, found.info.version):
            notes.append(f"its version, {components[name].pop('version')}, which is not a release; the default is used")
        if isinstance(component, Sites) and (own := site.queues(api, component, notes)):
            queues.append((component, own))
            jobs += [job for job in site.jobs(api, component, notes) if job not in jobs]
        capture.notes += [f"{name}: {note}" for note in notes]
    if not components:
        raise Unavailable(f"{api.host} has none of the components that the suite knows")
    everything = api.items(NODE)
    split = {node.name for node in gpu_nodes(everything, [], {}, {}) if node.pool != COMMON_POOL}
    if split:
        capture.notes.append(f"nodes whose cards are split by their own device plugin: {len(split)}")
    whole = [node for node in everything if objects.name(node) not in split]
    shapes, share, notes = nodes.shapes(whole, set(_words([[own for _, own in queues], jobs])), max_nodes)
    if not shapes and not split:
        raise Unavailable(f"no node of {api.host} advertises a GPU; try `gpu-conformance diagnose`")
    scaled: list[Obj] = []
    for component, own in queues:
        scaled += site.scale(own, component.quota_fields, share) if share < 1 else own
    keys = dict.fromkeys(taint["key"] for shape in shapes for taint in shape.get("taints", ()))
    pool = {"nodes": shapes} | ({"tolerations": [{"key": key, "operator": "Exists"} for key in keys]} if keys else {})
    # Only the minor version, because neither local target has every patch that a provider runs.
    running = api.call("GET", "/version")["gitVersion"]
    components = {STOCK: {"version": "v{}.{}".format(*number(running))}} | components
    capture.notes.append(f"the patch level of Kubernetes {running}")
    platform = {"platform": "eks"} if "-eks-" in running else {}
    capture.settings = {"components": components} | platform | ({"pool": pool} if shapes else {})
    parts = {"queues": site.dependencies(api, [*scaled, *jobs]) + scaled, "jobs": jobs}
    for key, documents in [(key, documents) for key, documents in parts.items() if documents]:
        capture.files[f"{key}.yaml"] = documents
        capture.settings.setdefault("site", {})[key] = [f"{key}.yaml"]
    if existing := site.existing(jobs):
        capture.settings["site"]["existing"] = existing
    capture.notes += [*notes, "every Secret, bare pods, and each job's image, command, environment and volumes"]
    versions = [f"{name} {entry.get('version', '')}".strip() for name, entry in components.items()]
    counts = [plural(len(shapes), "GPU node"), plural(len(scaled), "queue object"), plural(len(jobs), "job")]
    capture.summary = ", ".join([*versions, *counts])
    return capture


def _words(part: Any) -> Iterator[str]:
    """Yields every key and string, which include the node labels and the resources that the manifests name."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, dict | list):
        for child in [*part, *part.values()] if isinstance(part, dict) else part:
            yield from _words(child)


def require_empty(folder: Path) -> None:
    try:
        if folder.exists() and any(folder.iterdir()):
            raise BadInput(f"--to: {folder} is not empty; name a new folder")
    except OSError as error:
        raise BadInput(f"--to: {folder}: {error.strerror}") from None


def write(capture: Capture, folder: Path) -> None:
    """Writes the settings file last, so that a folder which has one is complete."""
    notes = "".join(f"#   {' '.join(scrubbed(note).split())}\n" for note in capture.notes)
    texts = {
        name: yaml.dump_all(documents, Dumper=_Reviewable, sort_keys=False) for name, documents in capture.files.items()
    }
    texts[SETTINGS] = f"# Left out or changed:\n{notes}" + yaml.safe_dump(capture.settings, sort_keys=False)
    try:
        for name, text in texts.items():
            replace_file(folder / name, text)
    except BadInput as error:
        for name in texts:  # so that the same command can be tried again
            with contextlib.suppress(OSError):
                (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            (folder / "values").rmdir()
        raise BadInput(f"--to: {error}") from None
