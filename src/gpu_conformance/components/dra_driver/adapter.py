"""NVIDIA's DRA driver, for whole cards. Its kubelet plugin runs only on the nodes that a case gives it."""

from gpu_conformance.adapter.agents import DraDriver
from gpu_conformance.devices import dra
from gpu_conformance.fakenode import driver
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.node_agents import REAL_AGENT
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_LABEL = "gpu-conformance.io/dra-driver"
_PROGRAM, _SCRIPT = "gpu-kubelet-plugin", "kubelet-plugin-prestart.sh"
_FILES = {str(driver.LIBRARY.with_name(_PROGRAM)): _PROGRAM, f"/usr/bin/{_SCRIPT}": _SCRIPT}
_IMAGE = ImageLayout("registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu", _FILES, as_root=True, shell=True)
_MODULE = GoModule(
    "sigs.k8s.io/dra-driver-nvidia-gpu",
    "deployments/helm/dra-driver-nvidia-gpu",
    {_SCRIPT: f"hack/{_SCRIPT}"},
    needs_cgo=True,
)


class NvidiaDraDriver(DraDriver):
    name, rank, versions = "dra-driver", 12, ("v0.4.1",)
    namespace = "dra-driver-nvidia-gpu"
    simulated = ("NVML", "driver")

    def packaging(self, version: str) -> Packaging:
        chart = "oci://registry.k8s.io/dra-driver-nvidia/charts/dra-driver-nvidia-gpu"
        return Packaging(chart, version.removeprefix("v"), (_IMAGE,), _MODULE, driver_environment={})

    def values(self, release: Release) -> Obj:
        containers = {"gpus": {"env": [{"name": REAL_AGENT, "value": release.version}]}}
        plugin = {"nodeSelector": {_LABEL: "true"}, "containers": containers}
        own = {"image": {"tag": release.version}, "nvidiaDriverRoot": driver.ROOT, "kubeletPlugin": plugin}
        return merged(super().values(release), own)

    def follow(self, cluster: Cluster, node: str, before: Hardware, after: Hardware) -> None:
        """The driver reads the cards only when it starts."""
        if before != after and before.plugin == dra.REAL_DRIVER:
            self._stop(cluster, node)
        if after.plugin == dra.REAL_DRIVER:
            cluster.api.patch(NODE.new(node), {"metadata": {"labels": {_LABEL: "true"}}})

    def _stop(self, cluster: Cluster, node: str) -> None:
        def pods() -> list[Obj]:
            return list(filter(self.owns, cluster.cache.lookup(POD, objects.node_of, node)))

        cluster.api.patch(NODE.new(node), {"metadata": {"labels": {_LABEL: None}}})
        for pod in pods():
            cluster.api.delete(pod, grace_seconds=1)
        gone = no_errors(f"the DRA driver has left {node}", cluster.cache, lambda: [*map(objects.title, pods())])
        eventually(gone, cluster.limits.timer)
        # A kubelet would delete them too, but only after 30 s.
        for resource_slice in cluster.api.items(dra.RESOURCE_SLICE, fieldSelector=f"spec.nodeName={node}"):
            cluster.api.delete(resource_slice)
