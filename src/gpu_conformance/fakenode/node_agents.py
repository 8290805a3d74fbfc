"""What the agents of a GPU node would publish and answer, on both local targets."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.devices import mig, whole
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.fakenode import layouts
from gpu_conformance.fakenode.inventory import NODE_IMAGE, Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj

Changes = Mapping[str, str | None]
"""Keys to set or, with None, to remove."""


class AllocationFailed(Exception):
    pass


@dataclass(frozen=True)
class Held:
    """An init container that has not finished: it waits or, with an `error`, it fails."""

    container: str
    error: str = ""


class NodeAgent:
    """Simulates a component's programs on a node. `parts` are those whose pod is ready there."""

    plugin = ""
    """The `Hardware.plugin` of the nodes whose device plugin it is."""
    plugin_part = ""
    """The part that must be ready for that, if any."""
    resource = whole.NVIDIA

    def part_of(self, pod: Obj) -> str | None:
        return None

    def first_labels(self, hardware: Hardware) -> Changes:
        """What an administrator would put on a new node."""
        return {}

    def labels(self, hardware: Hardware, parts: set[str]) -> Changes:
        """Like the real ones, they stay when the pod that wrote them goes."""
        return {}

    def annotations(self, node: Obj, hardware: Hardware, parts: set[str]) -> Changes:
        return {}

    def resources(self, hardware: Hardware) -> dict[str, int]:
        """Extended resources that need no device plugin. They change only together with its annotations."""
        return {}

    def files(self, hardware: Hardware) -> dict[Path, str]:
        """For its pods on a node with a real kubelet."""
        return {}

    def held_at(self, pod: Obj, hardware: Hardware, neighbours: list[Obj]) -> Held | None:
        """Where its pod's start stands on a node with no container runtime."""
        return None

    def answer(self, api: Api, pod: Obj, cards: Callable[[], list[str]]) -> None:
        """Does for a pod what its program would do once it has its cards."""

    def devices(self, hardware: Hardware) -> dict[str, bool]:
        """As the device plugin: each device's id and health."""
        return {card.uuid: card.healthy for card in hardware.cards}

    def allocate(self, api: Api, node: str, devices: list[str]) -> list[str]:
        """As the device plugin: the cards of a container for which the kubelet has picked these devices."""
        return devices

    def description(self, hardware: Hardware) -> Changes:
        """As the device plugin: the labels and annotations that show this hardware to a scheduler."""
        labels = layouts.labels(hardware)
        return {key: labels[key] for key in (whole.MEMORY_LABEL, whole.REPLICAS_LABEL, mig.STRATEGY_LABEL)}


class _NodeImage(NodeAgent):
    """A node that brings its own driver, device plugin and labels."""

    plugin = NODE_IMAGE

    def labels(self, hardware: Hardware, parts: set[str]) -> Changes:
        return layouts.labels(hardware) if hardware.plugin == self.plugin else {}


class _Amd(NodeAgent):
    plugin, resource = whole.AMD.fake_plugin, whole.AMD.resource

    def description(self, hardware: Hardware) -> dict[str, str]:
        return {}


class NodeAgents:
    def __init__(self, of_components: Iterable[NodeAgent]) -> None:
        self.of_components = list(of_components)
        self._all = [_NodeImage(), _Amd(), *self.of_components]
        self.device_resources = sorted({each.resource for each in self._all} | RESOURCES)

    def plugin_of(self, hardware: Hardware) -> NodeAgent:
        return next(each for each in self._all if each.plugin == hardware.plugin)

    def part_of(self, pod: Obj) -> str | None:
        return next(filter(None, (each.part_of(pod) for each in self._all)), None)

    def ready_parts(self, pods: Iterable[Obj]) -> set[str]:
        return {part for pod in pods if (part := self.part_of(pod)) and objects.is_true(pod, "Ready")}

    def devices(self, hardware: Hardware, parts: set[str]) -> dict[str, dict[str, bool]]:
        """By resource. Nothing while the device plugin's pod is not ready."""
        return self._offers(hardware) if self.plugin_of(hardware).plugin_part in ("", *parts) else {}

    def first_labels(self, hardware: Hardware) -> Changes:
        return _union(each.first_labels(hardware) for each in self._all)

    def files(self, hardware: Hardware) -> dict[Path, str]:
        return {path: text for each in self._all for path, text in each.files(hardware).items()}

    def held_at(self, pod: Obj, hardware: Hardware, neighbours: Iterable[Obj]) -> Held | None:
        return next((each.held_at(pod, hardware, [*neighbours]) for each in self._all if each.part_of(pod)), None)

    def answer(self, api: Api, pod: Obj, cards: Callable[[], list[str]]) -> None:
        for each in self._all:
            each.answer(api, pod, cards)

    def publish(self, api: Api, node: Obj, hardware: Hardware, parts: set[str]) -> None:
        """Brings the node's labels, annotations and extended resources up to date."""
        labels = _news(objects.labels(node), _union(each.labels(hardware, parts) for each in self._all))
        notes = _news(objects.annotations(node), _union(each.annotations(node, hardware, parts) for each in self._all))
        amounts, present = self._resources(hardware), objects.dig(node, "status", "allocatable", default={})
        if (notes and any(amounts.values())) or any(bool(amounts[name]) != (name in present) for name in amounts):
            resources = {name: str(amount) if amount else None for name, amount in amounts.items()}
            api.patch(node, {"status": {"capacity": resources, "allocatable": resources}}, "status")
        if labels or notes:
            api.patch(node, {"metadata": {"labels": labels, "annotations": notes}})

    def unpublished(self, node: Obj, hardware: Hardware) -> list[str]:
        """What the node does not show yet of this hardware."""
        plugin = self.plugin_of(hardware)
        amounts = dict.fromkeys(self.device_resources, 0) | self._resources(hardware)
        amounts |= {resource: sum(each.values()) for resource, each in self._offers(hardware).items()}
        shown = {name: objects.allocatable(node, name) for name in amounts}
        described = objects.labels(node) | objects.annotations(node)
        return [
            *(f"{name} is {shown[name]}, not {amount}" for name, amount in amounts.items() if shown[name] != amount),
            *(f"{key} is not yet {text}" for key, text in _news(described, plugin.description(hardware)).items()),
        ]

    def _offers(self, hardware: Hardware) -> dict[str, dict[str, bool]]:
        plugin = self.plugin_of(hardware)
        return layouts.offers(hardware) if hardware.layout else {plugin.resource: plugin.devices(hardware)}

    def _resources(self, hardware: Hardware) -> dict[str, int]:
        return {name: amount for each in self._all for name, amount in each.resources(hardware).items()}


def _union(changes: Iterable[Changes]) -> Changes:
    return {key: value for each in changes for key, value in each.items()}


def _news(present: Mapping[str, str], wanted: Changes) -> Changes:
    return {key: value for key, value in wanted.items() if present.get(key) != value}
