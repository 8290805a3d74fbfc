"""Simulates the agents of a GPU node, such as device plugins and labellers, on both local targets."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.devices import dra, mig, whole
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.fakenode import discovery, layouts
from gpu_conformance.fakenode.inventory import NODE_IMAGE, Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj

Changes = Mapping[str, str | None]  # labels or annotations to set; None removes a key
REAL_AGENT = "GPU_CONFORMANCE_REAL_AGENT"
"""The environment variable that marks a pod whose program is real. Its value tells one rollout from the next."""


def runs_real_agent(pod: Obj) -> str:
    """Returns the pod's mark, or the empty string. It also takes a pod template."""
    variables = pod["spec"]["containers"][0].get("env", ())
    return next((str(variable.get("value")) for variable in variables if variable["name"] == REAL_AGENT), "")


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
    """The agent is the device plugin of the nodes whose `Hardware.plugin` has this value."""
    plugin_part = ""
    """The part that must be ready before the device plugin advertises anything, if any."""
    resource = whole.NVIDIA

    def part_of(self, pod: Obj) -> str | None:
        return None

    def first_labels(self, hardware: Hardware) -> Changes:
        """Returns the labels that an administrator would put on a new node."""
        return {}

    def labels(self, hardware: Hardware, parts: set[str]) -> Changes:
        """Returns the labels that the agent sets. As on a real node, they outlive the pod that wrote them."""
        return {}

    def annotations(self, node: Obj, hardware: Hardware, parts: set[str]) -> Changes:
        return {}

    def resources(self, hardware: Hardware) -> dict[str, int]:
        """Returns extended resources that need no device plugin. They change only together with the annotations."""
        return {}

    def files(self, hardware: Hardware) -> dict[Path, str]:
        """Returns the files that the agent's pods need on a node with a real kubelet."""
        return {}

    def held_at(self, pod: Obj, hardware: Hardware, neighbours: list[Obj]) -> Held | None:
        """Returns the init container that holds up the agent's pod, on a node with no container runtime."""
        return None

    def answer(self, api: Api, pod: Obj, cards: Callable[[], list[str]]) -> None:
        """Does for a pod what its program would do once it has its cards."""

    def devices(self, hardware: Hardware) -> dict[str, bool]:
        """Returns the health of each device that the device plugin advertises, by its id."""
        return {card.uuid: card.healthy for card in hardware.cards}

    def allocate(self, api: Api, node: str, devices: list[str]) -> list[str]:
        """Returns the cards that a container sees when the kubelet picks these devices for it."""
        return devices

    def description(self, hardware: Hardware) -> Changes:
        """Returns the labels and annotations through which a scheduler sees this hardware."""
        labels, keys = discovery.simulated(hardware), [whole.MEMORY_LABEL, whole.REPLICAS_LABEL]
        keys += [mig.STRATEGY_LABEL] if hardware.layout in layouts.STRATEGIES else []
        return {key: labels[key] for key in keys}


def gpu_labels(hardware: Hardware) -> Changes:
    """Returns the labels of GPU feature discovery, and the one by which an administrator has chosen MIG."""
    mig_config = "custom" if hardware.layout in layouts.STRATEGIES else None
    return discovery.simulated(hardware) | {whole.MIG_CONFIG_LABEL: mig_config}


class _NodeImage(NodeAgent):
    """A node that brings its own driver, device plugin and labels."""

    plugin = NODE_IMAGE

    def labels(self, hardware: Hardware, parts: set[str]) -> Changes:
        return gpu_labels(hardware) if hardware.plugin == self.plugin else {}


class _Amd(NodeAgent):
    plugin, resource = whole.AMD.fake_plugin, whole.AMD.resource

    def description(self, hardware: Hardware) -> dict[str, str]:
        return {}


class _RealDraDriver(NodeAgent):
    plugin = dra.REAL_DRIVER

    def description(self, hardware: Hardware) -> dict[str, str]:
        return {}


class NodeAgents:
    def __init__(self, of_components: Iterable[NodeAgent]) -> None:
        self.of_components = list(of_components)
        self._all = [_NodeImage(), _Amd(), _RealDraDriver(), *self.of_components]
        self.device_resources = sorted({agent.resource for agent in self._all} | RESOURCES)

    def plugin_of(self, hardware: Hardware) -> NodeAgent:
        return next(agent for agent in self._all if agent.plugin == hardware.plugin)

    def part_of(self, pod: Obj) -> str | None:
        return next(filter(None, (agent.part_of(pod) for agent in self._all)), None)

    def ready_parts(self, pods: Iterable[Obj]) -> set[str]:
        """Leaves out the parts whose real program runs."""
        simulated = (pod for pod in pods if objects.is_true(pod, "Ready") and not runs_real_agent(pod))
        return set(filter(None, map(self.part_of, simulated)))

    def devices(self, hardware: Hardware, parts: set[str]) -> dict[str, dict[str, bool]]:
        """Returns the devices by resource, or nothing while the device plugin's pod is not ready."""
        return self._offers(hardware) if self.plugin_of(hardware).plugin_part in ("", *parts) else {}

    def first_labels(self, hardware: Hardware) -> Changes:
        return {key: value for agent in self._all for key, value in agent.first_labels(hardware).items()}

    def files(self, hardware: Hardware) -> dict[Path, str]:
        return {path: text for agent in self._all for path, text in agent.files(hardware).items()}

    def held_at(self, pod: Obj, hardware: Hardware, neighbours: Iterable[Obj]) -> Held | None:
        return next((agent.held_at(pod, hardware, [*neighbours]) for agent in self._all if agent.part_of(pod)), None)

    def answer(self, api: Api, pod: Obj, cards: Callable[[], list[str]]) -> None:
        for agent in self._all:
            agent.answer(api, pod, cards)

    def publish(self, api: Api, node: Obj, hardware: Hardware, parts: set[str], discovered: Changes) -> None:
        """`discovered` has the labels that a real feature discovery has written."""
        simulated = [agent.labels(hardware, parts) for agent in self._all]
        labels = _differences(objects.labels(node), discovered, *simulated)
        wanted = [agent.annotations(node, hardware, parts) for agent in self._all]
        annotations = _differences(objects.annotations(node), *wanted)
        amounts, present = self._resources(hardware), objects.dig(node, "status", "allocatable", default={})
        if (annotations and any(amounts.values())) or any(bool(amounts[name]) != (name in present) for name in amounts):
            resources = {name: str(amount) if amount else None for name, amount in amounts.items()}
            api.patch(node, {"status": {"capacity": resources, "allocatable": resources}}, "status")
        if labels or annotations:
            api.patch(node, {"metadata": {"labels": labels, "annotations": annotations}})

    def unpublished(self, node: Obj, hardware: Hardware) -> list[str]:
        """Returns a line for each way in which the Node does not match this hardware yet."""
        plugin = self.plugin_of(hardware)
        amounts = dict.fromkeys(self.device_resources, 0) | self._resources(hardware)
        amounts |= {resource: sum(health.values()) for resource, health in self._offers(hardware).items()}
        shown = {name: objects.allocatable(node, name) for name in amounts}
        stale = _differences(objects.labels(node) | objects.annotations(node), plugin.description(hardware))
        lines = [f"{name} is {shown[name]}, not {amount}" for name, amount in amounts.items() if shown[name] != amount]
        return lines + [f"{key} is not yet {text}" for key, text in stale.items()]

    def _offers(self, hardware: Hardware) -> dict[str, dict[str, bool]]:
        plugin = self.plugin_of(hardware)
        return layouts.offers(hardware) if hardware.layout else {plugin.resource: plugin.devices(hardware)}

    def _resources(self, hardware: Hardware) -> dict[str, int]:
        return {name: amount for agent in self._all for name, amount in agent.resources(hardware).items()}


def _differences(present: Mapping[str, str], *wanted: Changes) -> Changes:
    union = {key: value for changes in wanted for key, value in changes.items()}
    return {key: value for key, value in union.items() if present.get(key) != value}
