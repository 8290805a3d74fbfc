"""The fake nodes on which the real agents run."""

from dataclasses import dataclass

from gpu_conformance.components.gpu_operator.device_plugin.rollout import CONFIG_LABEL
from gpu_conformance.errors import NotShown
from gpu_conformance.fakenode.inventory import HARDWARE, Hardware, hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.kube.waits import await_cached
from gpu_conformance.model.operations import Patch
from gpu_conformance.model.work import COMMON_POOL


@dataclass(frozen=True)
class AgentNodes:
    cluster: Cluster

    def node(self, name: str) -> Obj:
        return self.cluster.cache.get(NODE, name) or {}

    def hardware(self, name: str) -> Hardware:
        hardware = hardware_of(self.node(name))
        assert hardware, "the check needs fake nodes"
        return hardware

    def of_each_kind(self) -> list[str]:
        """Nodes with the same cards and the same labels of NVIDIA's would only repeat the result."""
        found: dict[object, str] = {}
        for name in self.cluster.pools[COMMON_POOL]:
            if (own := self.hardware(name)).cards and not own.failing_step:
                found.setdefault((own.product, own.memory, len(own.cards), own.labels), name)
        if not found:
            raise NotShown("no node of the pool has a working GPU")
        return list(found.values())

    def change(self, name: str, *, hardware: Hardware | None = None, configuration: str | None = "") -> None:
        """With `configuration=None`, the node gets the default one."""
        node, change = self.node(name), Obj()
        if hardware and hardware != self.hardware(name):
            change["annotations"] = {HARDWARE: hardware.to_json()}
        if configuration not in ("", objects.labels(node).get(CONFIG_LABEL)):
            change["labels"] = {CONFIG_LABEL: configuration}
        if change:
            with self.cluster.performing(Patch(objects.title(node), {"metadata": change})):
                patched = self.cluster.api.patch(node, {"metadata": change})
                await_cached(self.cluster.cache, patched, lambda: self.node(name))
