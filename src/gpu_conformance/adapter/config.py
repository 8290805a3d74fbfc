"""What an installed component's own configuration says."""

import contextlib
import re
from dataclasses import dataclass, field

import yaml

from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import CONFIG_MAP, Obj
from gpu_conformance.model.features import Feature

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Config:
    settings: Obj = field(default_factory=dict)
    """As they were read from the cluster."""
    features: frozenset[str] = frozenset()
    """The optional ones that are on, by the component's own names."""
    turned_off: dict[Feature, str] = field(default_factory=dict)
    """Each reason names the setting that turns it on."""
    harm_to_others: str = ""
    """Why it gets no test work on a shared cluster, as when that could hurt other people's."""
    cycle_seconds: float = 0
    """How often it looks at waiting work; 0 where events wake it."""
    gang_grace_seconds: float = 0
    """How long it lets a gang run below its minimum."""
    moves_running_pods: bool = False
    """Whether it documents evictions that have nothing to do with priority or quota."""
    namespace_labels: dict[str, str] = field(default_factory=dict)
    """What a namespace needs for its work to be managed."""


def mounted_config(api: Api, deployment: Obj, *keys: str) -> Obj:
    """The YAML document with one of these top-level keys, among the ConfigMaps that a Deployment mounts."""
    for volume in deployment["spec"]["template"]["spec"].get("volumes", ()):
        name = objects.dig(volume, "configMap", "name")
        found = api.get(CONFIG_MAP, name, objects.namespace(deployment)) if name else None
        for text in objects.dig(found, "data", default={}).values():
            with contextlib.suppress(yaml.YAMLError):
                if isinstance(document := yaml.safe_load(text), dict) and document.keys() & keys:
                    return document
    return {}


def flags(deployment: Obj) -> dict[str, str]:
    """Those of its containers that have the form `--name=value`."""
    containers = deployment["spec"]["template"]["spec"]["containers"]
    words = [word for each in containers for word in [*each.get("command", ()), *each.get("args", ())]]
    return {found[1]: found[2] for word in words if (found := re.fullmatch(r"--?([\w-]+)=(.*)", word, re.S))}


def seconds(duration: str) -> float:
    """Of a Go duration, such as `1m30s`."""
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"(\d*\.?\d+)(ms|s|m|h)", duration))


def labels_matching(selector: Obj) -> dict[str, str]:
    """The fewest labels that have all that a label selector asks for."""
    wanted = [each for each in selector.get("matchExpressions") or () if each["operator"] in ("In", "Exists")]
    return {each["key"]: (each.get("values") or ["true"])[0] for each in wanted} | (selector.get("matchLabels") or {})
