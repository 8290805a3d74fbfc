"""NVIDIA's k8s-device-plugin. gpu-operator runs it, so its own chart holds only the suite's configurations."""

import re
from collections.abc import Sequence
from pathlib import Path

from gpu_conformance.adapter.agents import Agents, AgentsCase, Provider, RealAgents
from gpu_conformance.components.gpu_operator.device_plugin import rollout
from gpu_conformance.components.gpu_operator.device_plugin.agents import SuiteAgents
from gpu_conformance.components.gpu_operator.device_plugin.given import GivenAgents
from gpu_conformance.devices.whole import MIG_CONFIG_LABEL
from gpu_conformance.fakenode.node_agents import runs_real_agent
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.settings import FakeNode
from gpu_conformance.sources import fake_driver
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release
from gpu_conformance.versions import is_before

_PROGRAMS = ("nvidia-device-plugin", "gpu-feature-discovery", "config-manager")
_IMAGE = ImageLayout(rollout.REPOSITORY, {f"{fake_driver.FOLDER}/{name}": name for name in _PROGRAMS}, shell=True)
_SETTINGS = {"devicePlugin": ("config", "env", "args"), "gfd": ("env", "args"), "mig": ("strategy",)}
_SETTINGS["migManager"] = ("config",)


class DevicePlugin(RealAgents):
    name, rank, versions = "device-plugin", 11, ("v0.20.2", "v0.17.4")
    provider, namespace = "gpu-operator", rollout.NAMESPACE
    after = (provider,)
    simulated = ("NVML", "NFD", "driver", "container toolkit", "validator", "MIG manager", "DCGM exporter")

    def packaging(self, version: str) -> Packaging:
        newest = self.versions[0]
        # Earlier releases of feature discovery need NFD v0.15.7, which not every Go proxy serves.
        borrowed = {"gpu-feature-discovery": newest} if is_before(version, "v0.18.0") else {}
        module = GoModule("github.com/NVIDIA/k8s-device-plugin", "", fallback=newest, needs_cgo=True, borrowed=borrowed)
        return Packaging(
            Path(__file__).with_name("chart"),
            images=(_IMAGE,),
            module=module,
            unrendered_images=(f"{_IMAGE.repository}:{version}",),
            driver_environment={"USE_NODE_FEATURE_API": "false"},  # the simulated NFD reads only files
        )

    def programs(self, release: Release) -> dict[str, str]:
        module = self.packaging(release.version).module
        return dict.fromkeys(_PROGRAMS, release.version) | dict(
            module.borrowed if module and release.is_compiled else {}
        )

    @classmethod
    def version_in(cls, values: Obj) -> str:
        return re.sub(r"-(ubi|ubuntu).*", "", objects.text(values, "devicePlugin", "version"))

    @classmethod
    def is_configured(cls, values: Obj, nodes: Sequence[FakeNode]) -> bool:
        has_values = any(objects.dig(values, section, key) for section, keys in _SETTINGS.items() for key in keys)
        labels = {node.labels.get(key) for node in nodes for key in (rollout.CONFIG_LABEL, MIG_CONFIG_LABEL)}
        return not rollout.turned_off(values) and (has_values or bool(labels - {None, "all-disabled"}))

    def owns(self, pod: Obj) -> bool:
        return super().owns(pod) and bool(runs_real_agent(pod))

    def controllers(self, cache: Cache) -> list[Obj]:
        return []  # they are gpu-operator's

    def start(self, case: AgentsCase) -> Agents:
        return (GivenAgents if case.as_given else SuiteAgents)(case, self.version)

    @classmethod
    def are_running(cls, cluster: Cluster) -> bool:
        return rollout.is_under_way(cluster)

    @classmethod
    def stop(cls, provider: Provider) -> None:
        rollout.undo(provider)
