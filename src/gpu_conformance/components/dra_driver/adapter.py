"""NVIDIA's DRA driver, for whole cards. Its kubelet plugin runs only on the nodes that a case gives it."""

from collections.abc import Collection, Mapping

from gpu_conformance.adapter.agents import DraDriver
from gpu_conformance.devices import dra
from gpu_conformance.fakenode import driver
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.node_agents import REAL_AGENT
from gpu_conformance.kube import crashes, describe, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_errors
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
        own = {"image": {"tag": release.version}, "nvidiaDriverRoot": driver.COPY, "kubeletPlugin": plugin}
        return merged(super().values(release), own)

    def follow(self, cluster: Cluster, changed: Mapping[str, Hardware]) -> None:
        """The driver reads the cards only when it starts."""
        self._stop(cluster, changed)
        self._start(cluster, [name for name, it in changed.items() if it.plugin == dra.REAL_DRIVER and it.cards])

    def _pods_on(self, cluster: Cluster, nodes: Collection[str]) -> list[Obj]:
        return [pod for pod in self.pods(cluster.cache) if objects.node_of(pod) in nodes]

    def _start(self, cluster: Cluster, nodes: Collection[str]) -> None:
        def look() -> Seen:
            waiting = [node for node in nodes if not dra.published(cluster.cache, node)]
            pods = self._pods_on(cluster, waiting)
            for pod in filter(describe.has_crashed, pods):
                if error := crashes.reason(cluster.api, pod):
                    return Seen(False, f"{objects.title(pod)} crashes: {error}", final=True)
            return Seen(not waiting, "\n".join(map(describe.pod_line, pods)) or "it has no pod there")

        _label(cluster, nodes, "true")
        publishes = Condition(
            f"the DRA driver publishes the cards of {', '.join(nodes)}", cluster.cache, look, polls=True
        )
        eventually(publishes.named("publishes", *nodes), cluster.limits.timer)

    def _stop(self, cluster: Cluster, nodes: Collection[str]) -> None:
        def left() -> list[str]:
            return [*map(objects.title, self._pods_on(cluster, nodes))]

        running = {*map(objects.node_of, self._pods_on(cluster, nodes))}
        _label(cluster, nodes, None)
        for pod in self._pods_on(cluster, nodes):
            cluster.api.delete(pod, grace_seconds=1)
        eventually(no_errors("the DRA driver's old pods have gone", cluster.cache, left), cluster.limits.timer)
        # A kubelet would delete them too, but only after 30 s.
        stale = [it for it in cluster.api.items(dra.RESOURCE_SLICE) if it["spec"].get("nodeName") in running]
        for resource_slice in stale:
            cluster.api.delete(resource_slice)


def _label(cluster: Cluster, nodes: Collection[str], value: str | None) -> None:
    for node in nodes:
        cluster.api.patch(NODE.new(node), {"metadata": {"labels": {_LABEL: value}}})
