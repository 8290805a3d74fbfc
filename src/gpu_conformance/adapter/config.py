"""Reads the configuration of an installed component."""

import contextlib
import re
from dataclasses import dataclass, field

import durationpy
import yaml

from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import CONFIG_MAP, Obj
from gpu_conformance.model.features import Feature


@dataclass(frozen=True)
class Config:
    settings: Obj = field(default_factory=dict)
    features: frozenset[str] = frozenset()
    """The optional features that are on, under the component's own names."""
    turned_off: dict[Feature, str] = field(default_factory=dict)
    """The features that are off, each with a reason that names the setting to change."""
    harm_to_others: str = ""
    """The reason to give it no test work on a shared cluster, such as that other users' pods could be evicted."""
    cycle_seconds: float = 0
    """The time between its scheduling cycles, or 0 if events trigger them."""
    gang_grace_seconds: float = 0
    """The time for which it lets a gang run below its minimum."""
    moves_running_pods: bool = False
    """Whether it documents evictions that have nothing to do with priority or quota."""
    namespace_labels: dict[str, str] = field(default_factory=dict)
    """The labels that a namespace needs for its work to be managed."""


def mounted_config(api: Api, deployment: Obj, *keys: str) -> Obj:
    """Returns the YAML document with one of these top-level keys, among the ConfigMaps that a Deployment mounts."""
    for volume in deployment["spec"]["template"]["spec"].get("volumes", ()):
        name = objects.dig(volume, "configMap", "name")
        found = api.get(CONFIG_MAP, name, objects.namespace(deployment)) if name else None
        for text in objects.dig(found, "data", default={}).values():
            with contextlib.suppress(yaml.YAMLError):
                if isinstance(document := yaml.safe_load(text), dict) and document.keys() & keys:
                    return document
    return {}


def flags(deployment: Obj) -> dict[str, str]:
    """Returns the containers' flags that have the form `--name=value`."""
    containers = deployment["spec"]["template"]["spec"]["containers"]
    words = [word for container in containers for key in ("command", "args") for word in container.get(key, ())]
    return {found[1]: found[2] for word in words if (found := re.fullmatch(r"--?([\w-]+)=(.*)", word, re.S))}


def seconds(duration: str) -> float:
    """Parses a Go duration such as `1m30s`, ignoring its sign. Returns 0 if it is empty or invalid."""
    with contextlib.suppress(durationpy.DurationError):
        return abs(durationpy.from_str(duration).total_seconds())
    return 0


def labels_matching(selector: Obj) -> dict[str, str]:
    """Returns the fewest labels that provide everything that a label selector requires."""
    wanted = [term for term in selector.get("matchExpressions") or () if term["operator"] in ("In", "Exists")]
    return {term["key"]: (term.get("values") or ["true"])[0] for term in wanted} | (selector.get("matchLabels") or {})
