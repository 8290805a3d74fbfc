"""Which pod plays which part on a node, and the order in which gpu-operator's operands can start."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.fakegpu.inventory import Hardware

NFD_WORKER = "nfd-worker"
DRIVER = "nvidia-driver-daemonset"
TOOLKIT = "nvidia-container-toolkit-daemonset"
DEVICE_PLUGIN = "nvidia-device-plugin-daemonset"
FEATURE_DISCOVERY = "gpu-feature-discovery"
EXPORTER = "nvidia-dcgm-exporter"
VALIDATOR = "nvidia-operator-validator"
HAMI_PLUGIN = "hami-device-plugin"
_PARTS = {DRIVER, TOOLKIT, DEVICE_PLUGIN, FEATURE_DISCOVERY, EXPORTER, VALIDATOR, HAMI_PLUGIN}
_WAITS_FOR = {"driver": DRIVER, "toolkit": TOOLKIT, "cuda": TOOLKIT, "plugin": DEVICE_PLUGIN}
"""The validation steps in order, each with the operand that it needs."""


def part_of(pod: Obj) -> str | None:
    labels = objects.labels(pod)
    if labels.get("app.kubernetes.io/name") == "node-feature-discovery" and labels.get("role") == "worker":
        return NFD_WORKER
    return next((labels[key] for key in ("app", "app.kubernetes.io/component") if labels.get(key) in _PARTS), None)


def is_exporter(pod: Obj) -> bool:
    """DCGM exporter, from gpu-operator or from its own chart."""
    return part_of(pod) == EXPORTER or objects.labels(pod).get("app.kubernetes.io/name") == "dcgm-exporter"


def playing(pods: Iterable[Obj]) -> set[str]:
    """The parts whose pod is ready."""
    return {part for pod in pods if (part := part_of(pod)) and objects.is_true(pod, "Ready")}


@dataclass(frozen=True)
class Held:
    """An init container that has not finished: it waits or, with an `error`, it fails."""

    container: str
    error: str = ""


def held_at(pod: Obj, hardware: Hardware, neighbours: list[Obj]) -> Held | None:
    """Where an operand's start stands on a node with no container runtime."""
    ready = playing(neighbours)
    pending = {part_of(other) for other in neighbours} - ready
    steps = list(_WAITS_FOR)
    for container in objects.dig(pod, "spec", "initContainers", default=()):
        step = container["name"].removesuffix("-validation")
        if step not in steps:
            continue
        if step == hardware.failing_step and (part_of(pod) == VALIDATOR or step == "driver"):
            return Held(container["name"], validation_error(hardware))
        so_far = steps[: steps.index(step) + 1]
        if hardware.failing_step in so_far or any(_WAITS_FOR[earlier] in pending for earlier in so_far):
            return Held(container["name"])
    return None


def validation_error(hardware: Hardware) -> str:
    cause = "system not yet initialized" if not hardware.failing_validation else "simulated failure"
    return f"{hardware.failing_step} validation failed: {cause}"
