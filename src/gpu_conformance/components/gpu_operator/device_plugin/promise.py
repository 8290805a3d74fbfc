"""What a configuration file of the device plugin promises on given cards, according to NVIDIA's documentation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gpu_conformance.devices import mig
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Problem
from gpu_conformance.text import nearest

_RESOURCE = re.compile(r"nvidia\.com/(gpu|mig-(\d+c\.)?\d+g\.\d+gb([.-][a-z.]+)?)")
_NOT_LOGGED = ("flags.gfd", "resources")
"""The plugin removes the first from the configuration that it logs, and replaces the second."""


@dataclass(frozen=True)
class Promise:
    resources: dict[str, int] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)
    """The ways in which no plugin could keep the promise."""

    def differences(self, node: Obj) -> list[str]:
        names = [name for name in objects.dig(node, "status", "allocatable", default={}) if _is_gpu(name)]
        offered = {name: count for name in names if (count := objects.allocatable(node, name))}
        if offered != self.resources:
            return [Problem(f"it advertises {_listed(offered)}, and not {_listed(self.resources)}", offers=offered)]
        labels = objects.labels(node)
        return [
            f"its label {key} is {labels.get(key)}, and not {text}"
            for key, text in self.labels.items()
            if labels.get(key) != text
        ]


def lowered(document: Any) -> Any:
    """The plugin ignores the case of keys."""
    if isinstance(document, dict):
        return {str(key).lower(): lowered(value) for key, value in document.items()}
    return list(map(lowered, document)) if isinstance(document, list) else document


def strategy_in(config: Obj) -> str:
    return objects.text(lowered(config), "flags", "migstrategy")


def uses_mps(config: Obj) -> bool:
    return bool(objects.dig(lowered(config), "sharing", "mps", "resources"))


def shared_resources(config: Obj) -> dict[str, Obj]:
    """Returns each entry of `timeSlicing.resources`, by the resource that it names."""
    entries = objects.maps(lowered(config), "sharing", "timeslicing", "resources")
    return {_resource(objects.text(entry, "name")): entry for entry in entries}


def promise_of(config: Obj, strategy: str, hardware: Hardware) -> Promise:
    """`strategy` is the operator's. One in the file is what its author wants, although the operator's wins."""
    shared = shared_resources(config)
    renames = objects.dig(lowered(config), "sharing", "timeslicing", "renamebydefault")
    mistakes = [
        f"it shares {name}, which no node can have; {nearest(name, [NVIDIA])}"
        for name in shared
        if not _RESOURCE.fullmatch(name)
    ]
    in_mig_mode = sum(card.is_in_mig_mode for card in hardware.cards)
    if in_mig_mode and strategy == "none":
        mistakes.append(f"under the MIG strategy none, {in_mig_mode} cards in MIG mode are offered as whole ones")
    strategy = strategy_in(config) or strategy
    resources, labels = Counter[str](), dict[str, str]()
    for name, indexes in _devices(hardware, strategy).items():
        entry = shared.get(name, {})
        replicas = int(objects.amount(entry.get("replicas")) or 1)
        chosen = _chosen(entry.get("devices", "all"), indexes) if entry else 0
        new_name = _resource(objects.text(entry, "rename")) or (f"{name}.shared" if renames else name)
        resources += {name: len(indexes) - chosen}
        resources += {new_name: chosen * replicas}
        labels |= {f"{name}.replicas": str(replicas), f"{name}.sharing-strategy": "time-slicing" if entry else "none"}
        if name != NVIDIA or strategy != "mixed":  # under `mixed`, that label counts the divided cards too
            labels[f"{name}.count"] = str(len(indexes))
    return Promise(dict(resources), labels, mistakes)


def ignored_keys(config: Any, loaded: Any, path: str = "") -> Iterator[str]:
    """Yields each key that has a value in the file, and is missing from the configuration that the plugin loaded."""
    if isinstance(config, list) and isinstance(loaded, list):
        for item, other in zip(config, loaded, strict=False):
            yield from ignored_keys(item, other, path)
    elif isinstance(config, dict) and isinstance(loaded, dict):
        known = {key.lower(): value for key, value in loaded.items()}
        for key, value in config.items():
            if value and (place := f"{path}.{key}".lstrip(".")).lower() not in _NOT_LOGGED:
                if str(key).lower() in known:
                    yield from ignored_keys(value, known[str(key).lower()], place)
                else:
                    yield place


def _devices(hardware: Hardware, strategy: str) -> dict[str, list[str]]:
    """Returns the indexes of each resource's devices, as `devices` would name them."""
    found = defaultdict(list)
    for slot, card in enumerate(hardware.cards):
        if not card.is_in_mig_mode or strategy == "none":
            found[NVIDIA].append(str(slot))
            continue
        for index, profile in enumerate(card.instances):
            found[mig.resource(profile) if strategy == "mixed" else NVIDIA].append(f"{slot}:{index}")
    return found


def _chosen(devices: object, indexes: list[str]) -> int:
    """Counts the devices that an entry shares: all, a number of them, or a list."""
    if isinstance(devices, list):
        return len({*map(str, devices)} & {*indexes})
    return min(devices, len(indexes)) if isinstance(devices, int) else len(indexes)


def _resource(name: str) -> str:
    return name if name.startswith("nvidia.com/") or not name else f"nvidia.com/{name}"


def _is_gpu(resource: str) -> bool:
    return resource.startswith(("nvidia.com/gpu", "nvidia.com/mig-"))


def _listed(resources: dict[str, int]) -> str:
    return " and ".join(f"{count} {name}" for name, count in sorted(resources.items())) or "nothing"
