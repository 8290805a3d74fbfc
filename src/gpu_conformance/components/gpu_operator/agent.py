"""gpu-operator's operands on a fake node: what they publish, and the order in which they can start."""

from pathlib import Path

from gpu_conformance.fakenode import driver
from gpu_conformance.fakenode.inventory import OS_ID, OS_VERSION, Hardware
from gpu_conformance.fakenode.node_agents import Changes, Held, NodeAgent, gpu_labels
from gpu_conformance.fakenode.smi import HARDWARE_FILE
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

NFD_WORKER = "nfd-worker"
DRIVER = "nvidia-driver-daemonset"
TOOLKIT = "nvidia-container-toolkit-daemonset"
DEVICE_PLUGIN = "nvidia-device-plugin-daemonset"
FEATURE_DISCOVERY = "gpu-feature-discovery"
EXPORTER = "nvidia-dcgm-exporter"
VALIDATOR = "nvidia-operator-validator"
DEPLOY = "nvidia.com/gpu.deploy."
_NFD = "feature.node.kubernetes.io/"
_PARTS = {DRIVER, TOOLKIT, DEVICE_PLUGIN, FEATURE_DISCOVERY, EXPORTER, VALIDATOR}
_WAITS_FOR = {"driver": DRIVER, "toolkit": TOOLKIT, "cuda": TOOLKIT, "plugin": DEVICE_PLUGIN}
"""The validation steps in order, each with the operand that it needs."""


def part_of(pod: Obj) -> str | None:
    labels = objects.labels(pod)
    if labels.get("app.kubernetes.io/name") == "node-feature-discovery" and labels.get("role") == "worker":
        return NFD_WORKER
    if labels.get("app.kubernetes.io/component") == "nvidia-driver":  # an NVIDIADriver's pod has another `app`
        return DRIVER
    return next((labels[key] for key in ("app", "app.kubernetes.io/component") if labels.get(key) in _PARTS), None)


class OperandsAgent(NodeAgent):
    plugin, plugin_part = "gpu-operator", DEVICE_PLUGIN

    def part_of(self, pod: Obj) -> str | None:
        return part_of(pod)

    def first_labels(self, hardware: Hardware) -> Changes:
        # MIG manager is not simulated. On other nodes, two device plugins would claim the same resource.
        off = ["mig-manager"] if hardware.plugin == self.plugin else ["mig-manager", "operands"]
        return {DEPLOY + name: "false" for name in off}

    def labels(self, hardware: Hardware, parts: set[str]) -> Changes:
        by_nfd = {
            f"{_NFD}pci-10de.present": "true" if hardware.cards else None,
            f"{_NFD}system-os_release.ID": OS_ID if hardware.has_os_labels else None,
            f"{_NFD}system-os_release.VERSION_ID": OS_VERSION if hardware.has_os_labels else None,
            f"{_NFD}kernel-version.full": "5.15.0-generic",
        }
        by_discovery = gpu_labels(hardware) if FEATURE_DISCOVERY in parts else {}
        return {**(by_nfd if NFD_WORKER in parts else {}), **by_discovery}

    def files(self, hardware: Hardware) -> dict[Path, str]:
        """Returns the files that tell the fake `nvidia-validator` whether to fail, and what to say of the driver."""
        failure = _validation_error(hardware) if hardware.failing_step else ""
        return {HARDWARE_FILE.with_name(".failing"): failure, HARDWARE_FILE.with_name(".driver"): driver.READY}

    def held_at(self, pod: Obj, hardware: Hardware, neighbours: list[Obj]) -> Held | None:
        ready = {part_of(other) for other in neighbours if objects.is_true(other, "Ready")}
        pending = {part_of(other) for other in neighbours} - ready
        steps = list(_WAITS_FOR)
        for container in objects.dig(pod, "spec", "initContainers", default=()):
            step = container["name"].removesuffix("-validation")
            if step not in steps:
                continue
            if step == hardware.failing_step and (part_of(pod) == VALIDATOR or step == "driver"):
                return Held(container["name"], _validation_error(hardware))
            so_far = steps[: steps.index(step) + 1]
            if hardware.failing_step in so_far or any(_WAITS_FOR[earlier] in pending for earlier in so_far):
                return Held(container["name"])
        return None


def _validation_error(hardware: Hardware) -> str:
    cause = "system not yet initialized" if not hardware.failing_validation else "simulated failure"
    return f"{hardware.failing_step} validation failed: {cause}"
