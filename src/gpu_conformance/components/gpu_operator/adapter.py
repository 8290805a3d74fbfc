"""NVIDIA's gpu-operator. It schedules nothing: it rolls out what makes a node's GPUs usable."""

import re
from typing import ClassVar

from gpu_conformance.adapter.chart import CaseControl, Operands
from gpu_conformance.adapter.config import Config
from gpu_conformance.components.gpu_operator import agent, diagnosis
from gpu_conformance.components.gpu_operator.operator import Operator, replace_pods
from gpu_conformance.components.gpu_operator.policy import DRIVER_VERSIONS, POLICY, node_errors, policy_of, policy_text
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.fakenode.inventory import OS_ID, OS_VERSION
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import CONFIG_MAP, DAEMON_SET, DEPLOYMENT, POD, Obj
from gpu_conformance.kube.waits import Condition, Seen
from gpu_conformance.model.features import Feature
from gpu_conformance.sources import node_image
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release
from gpu_conformance.versions import is_before, number

_PROGRAM = "/usr/bin/gpu-operator"
_CRDS = ("nvidia.com_clusterpolicies.yaml", "nvidia.com_nvidiadrivers.yaml", "nfd-api-crds.yaml")
_GPU_CLUSTER_FILES = {
    "/usr/bin/cleanup-gpuclusters": "cleanup-gpuclusters",
    "/opt/gpu-operator/nvidia.com_gpuclusters.yaml": "nvidia.com_gpuclusters.yaml",
}
_OWN_FILES = {"migManager": "mig-configs", "devicePlugin": "version|sharing"}
"""The keys that identify the configuration file of each section."""
_EMPTY = "empty-default"
_MEMORY_HOTPLUG = "/sys/devices/system/memory/auto_online_blocks"


class GpuOperator(Operands):
    name, rank, versions = "gpu-operator", 10, ("v26.7.0", "v26.3.2", "v25.3.2")
    image_keys = ("operator.repository", "operator.image")
    features = frozenset({Feature.CHART, Feature.OPERANDS})
    namespace = "gpu-operator"
    simulated = (
        "NFD",
        "driver",
        "container toolkit",
        "device plugin",
        "GPU feature discovery",
        "validator",
        "DCGM exporter",
    )
    node_agent = agent.OperandsAgent()
    foreign_values = r"dcgmExporter\.config|driver\.(\w+Config|virtualTopology|secretEnv|usePrecompiled)"
    public_values = r"^(devicePlugin|migManager)\.config\b"
    kinds = (POLICY,)
    api_groups = ("nvidia.com", "nfd.k8s-sigs.io")
    harmless_change: ClassVar[Obj] = {"operator": {"logging": {"level": "debug"}}}
    image_pattern = "gpu-operator"
    pod_pattern = f"gpu-operator-|{diagnosis.OPERAND.pattern}|.*(?:{diagnosis.NFD_WORKER.pattern})"
    diagnosis_rules = (diagnosis.observe_operands, diagnosis.observe_validator, diagnosis.observe_policy)

    def is_core(self, deployment: Obj, image: str) -> bool:
        return image == "gpu-operator"

    def read_config(self, api: Api, core: Obj) -> Config:
        spec: Obj = next((policy["spec"] for policy in api.items(POLICY)), {})
        switches = {name: on for name, section in spec.items() if (on := objects.dig(section, "enabled")) is not None}
        settings = {name: {"enabled": on} for name, on in switches.items()}
        return Config(settings, frozenset(filter(switches.get, switches)))

    def values_for(self, config: Config) -> Obj:
        return config.settings

    def values_in(self, document: Obj) -> Obj | None:
        """NVIDIA's guides keep the configurations of the device plugin, and of MIG, in ConfigMaps of their own."""
        data = objects.dig(document, "data", default={}) if document["kind"] == CONFIG_MAP.name else {}
        text = "\n".join(map(str, data.values()))
        section = next((name for name, keys in _OWN_FILES.items() if re.search(rf"\b({keys})\W?:", text)), "")
        return {section: {"config": {"name": objects.name(document), "data": data}}} if section else None

    def make_portable(self, values: Obj) -> list[str]:
        """The operands mount these ConfigMaps, so the chart must create each one that the values name."""
        for config in [objects.dig(values, section, "config") for section in _OWN_FILES]:
            if objects.dig(config, "data"):
                config["create"] = True
        config = objects.dig(values, "devicePlugin", "config")
        if objects.text(config, "name") and not objects.dig(config, "data"):
            del values["devicePlugin"]["config"]
            return ["devicePlugin.config, which names a ConfigMap of that cluster"]
        if isinstance(objects.dig(config, "data"), dict) and not objects.text(config, "default"):
            # The chart renders a missing default as null, which Helm 4 cannot apply. An empty file does the same.
            config["default"], config["data"][_EMPTY] = _EMPTY, "version: v1"
        return []

    def owns(self, pod: Obj) -> bool:
        return super().owns(pod) or (objects.namespace(pod) == self.namespace and bool(agent.part_of(pod)))

    def packaging(self, version: str) -> Packaging:
        files = {_PROGRAM: "gpu-operator", "/usr/bin/manage-crds": "manage-crds"}
        files |= {"/opt/gpu-operator": "assets", "/opt/gpu-operator/manifests": "manifests"}
        files |= {f"/opt/gpu-operator/{crd}": crd for crd in _CRDS} | _GPU_CLUSTER_FILES
        for_hooks = ("manage-crds", *_CRDS, *_GPU_CLUSTER_FILES.values())
        optional = for_hooks if number(version) < (26, 7) else ()
        image = ImageLayout("nvcr.io/nvidia/gpu-operator", files, entrypoint=(_PROGRAM,), optional=optional)
        chart = "deployments/gpu-operator"
        sources = {"assets": "assets", "manifests": "manifests"} | {crd: f"{chart}/crds/{crd}" for crd in _CRDS[:2]}
        revisions = {"v25.3.2": "v1.8.3-0.20250724212111-616690d88d86"}
        module = GoModule("github.com/NVIDIA/gpu-operator", chart, sources, revisions, fallback="v25.3.2")
        return Packaging("https://helm.ngc.nvidia.com/nvidia/gpu-operator", version, (image,), module)

    def values(self, release: Release) -> Obj:
        # The upgrade hook of the early releases needs more of the official image than the Go module gives.
        operator = {"version": release.version, "upgradeCRD": release.source != "go-module"}
        return merged(super().values(release), {"operator": operator})

    def after_reconfiguring(self, cluster: Cluster) -> None:
        """Without automatic upgrades, a node keeps its old driver's pod until that is deleted."""
        drivers = [pod for pod in self.pods(cluster.cache) if agent.part_of(pod) == agent.DRIVER]
        replace_pods(cluster, self, drivers)

    def simulated_images(self, version: str) -> list[str]:
        repository = node_image.REFERENCE.rpartition(":")[0]
        return [f"{repository}:{tag}-{OS_ID}{OS_VERSION}" for tag in DRIVER_VERSIONS]

    def host_paths(self, version: str) -> dict[str, str]:
        lacking = "a kernel without CONFIG_MEMORY_HOTPLUG lacks it, and v26.7.0 no longer needs it"
        return {_MEMORY_HOTPLUG: lacking} if is_before(version, "v26.7.0") else {}

    def withheld_gpus(self, cluster: Cluster) -> list[str]:
        bare = [node for node in cluster.gpu_nodes(self.pool) if not objects.allocatable(node, NVIDIA)]
        # With every operand in place, a node that offers nothing has no healthy card.
        errors = [text for node in bare for text, _ in self._errors(cluster.cache, node)[:1]]
        return [text for text in errors if not text.endswith("advertises no GPUs")]

    def _errors(self, cache: Cache, node: Obj) -> list[tuple[str, bool]]:
        pods = list(filter(self.owns, cache.lookup(POD, objects.node_of, objects.name(node))))
        return node_errors(node, policy_of(cache), pods, cache.items(DAEMON_SET, self.namespace))

    def own_status_errors(self, cache: Cache) -> list[str]:
        policy = policy_of(cache)
        if objects.dig(policy, "status", "state") != "ready":
            return []
        if objects.is_true(policy, "Error"):
            return [policy_text(policy)]
        operands = [pod for pod in self.pods(cache) if agent.part_of(pod) not in (None, agent.NFD_WORKER)]
        waiting = [pod for pod in operands if not objects.is_true(pod, "Ready") and not objects.is_deleting(pod)]
        return [f"{policy_text(policy)}, and {describe.pod_line(pod)}" for pod in waiting[:3]]

    def operator(self, case: CaseControl) -> Operator:
        return Operator(case, self)

    def controllers(self, cache: Cache) -> list[Obj]:
        """Leaves out the DaemonSets, which `is_settled` checks node by node."""
        return [obj for obj in super().controllers(cache) if obj["kind"] == DEPLOYMENT.name]

    def is_settled(self, cluster: Cluster) -> Condition:
        cache = cluster.cache

        def look() -> Seen:
            policy = policy_of(cache)
            errors = [error for node in cluster.gpu_nodes() for error in self._errors(cache, node)]
            says_ready = objects.dig(policy, "status", "state") == "ready" and not objects.is_true(policy, "Error")
            # A failing validator keeps the policy from ever being ready. A taint does not, so wait for `ready`.
            is_reported = says_ready or any("-validation" in text for text, _ in errors)
            final = bool(errors) and all(lasting for _, lasting in errors) and is_reported
            state = "\n".join([policy_text(policy), *(text for text, _ in errors)])
            return Seen(says_ready and not errors, state, final)

        return Condition("every GPU node has its operands and advertises its GPUs", cache, look)
