"""The GPU nodes that a case may use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gpu_conformance.adapter.component import Component
from gpu_conformance.devices import dra
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import offered_and_described
from gpu_conformance.devices.whole import WHOLE, installed_cards
from gpu_conformance.errors import CannotRun
from gpu_conformance.fakenode import layouts
from gpu_conformance.fakenode.inventory import POOL, hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import HOSTNAME, POD, Obj
from gpu_conformance.kube.objects import requests
from gpu_conformance.kube.waits import Condition, no_errors
from gpu_conformance.model.features import Ability
from gpu_conformance.model.work import Work
from gpu_conformance.traffic.fake_nodes import FakeNodes


class Pool:
    """The fixture `pool`: the component's nodes that advertise GPUs. The end of the case undoes all changes."""

    def __init__(
        self, cluster: Cluster, component: Component, on_change: Callable[[], Any] = tuple, only: Scheme | None = None
    ) -> None:
        """`only` limits the pool to the nodes that were found to have that scheme."""
        self._cluster, self._component = cluster, component
        fake = self.fake = FakeNodes(cluster, component, only or component.devices, on_change)
        self.node, self.hardware, self.alter, self.absent = fake.node, fake.hardware, fake.alter, fake.absent
        self.label, self.taint, self.cordon, self.limit_pods = fake.label, fake.taint, fake.cordon, fake.limit_pods
        self.partition, self.offer_as = fake.partition, fake.offer_as

        self._all = [name for name in map(objects.name, cluster.gpu_nodes(component.pool)) if self.size(name)]
        if only:
            self._all = [name for name in self._all if cluster.schemes.get(name, [WHOLE.name])[0] == only.name]
        if only is dra.DRA:
            cluster.cache.watch(dra.RESOURCE_CLAIM)  # the rules read the claims
        if cluster.usable is not None:
            self._all = cluster.tenancy.free_nodes([name for name in self._all if name in cluster.usable])
        self.nodes = list(self._all)
        self.go_alone: Callable[[], object] = tuple
        """Keeps the cases of other workers off the cluster, for the rest of this case."""

    @property
    def scheme(self) -> Scheme:
        return self.fake.scheme

    def hostname(self, name: str) -> str:
        return self.labels(name)[HOSTNAME]

    def size(self, name: str) -> int:
        return self.scheme.offer_in(self._cluster.cache, self.node(name)).gpus

    def labels(self, name: str) -> dict[str, str]:
        return objects.labels(self.node(name))

    def is_open(self, name: str) -> bool:
        """Whether the node takes new test pods."""
        node = self.node(name)
        return not node["spec"].get("unschedulable") and not objects.untolerated(node, self._cluster.tolerations)

    def room_for_pods(self, name: str) -> int:
        here = [pod for pod in self._cluster.cache.items(POD) if objects.node_of(pod) == name]
        return objects.allocatable(self.node(name), "pods") - sum(map(objects.occupies_node, here))

    def free(self, name: str, resource: str) -> int:
        """Returns the unrequested `cpu` in whole cores, or `memory` in bytes."""
        here = filter(objects.occupies_node, self._cluster.cache.lookup(POD, objects.node_of, name))
        offered = objects.quantity(self.node(name)["status"]["allocatable"][resource])
        return int(offered - sum(requests(pod).get(resource, 0) for pod in here))

    @property
    def gpus(self) -> int:
        return sum(map(self.size, self.nodes))

    @property
    def gpus_in_cluster(self) -> int:
        self.go_alone()  # other cases change the number
        if self.scheme is dra.DRA:
            return sum(self.size(objects.name(node)) for node in self._cluster.nodes())
        return sum(objects.allocatable(node, self.scheme.resource) for node in self._cluster.nodes())

    @property
    def largest(self) -> int:
        return max(map(self.size, self.nodes))

    @property
    def smallest(self) -> int:
        return min(map(self.size, self.nodes))

    @property
    def card_memory(self) -> int:
        return self.scheme.offer(self.node(self.nodes[0])).memory  # in MiB

    @property
    def common_labels(self) -> dict[str, str]:
        labels = [self.labels(name) for name in self.nodes]
        keys = (POOL, "kubernetes.io/os")
        return {key: labels[0][key] for key in keys if len({own.get(key) for own in labels} - {None}) == 1}

    @property
    def is_advertised(self) -> Condition:
        """Every GPU node of the pool offers its GPUs: the healthy ones of a fake node, and all that a real one has."""

        def errors() -> Iterator[str]:
            for node in self._cluster.gpu_nodes(self._component.pool):
                offered, present = self._offered_and_present(node)
                if offered != present or not offered:
                    total = f" of its {present}" if hardware_of(node) or present else ""
                    error = f"node {objects.name(node)} offers {offered}{total} GPUs"
                    taints = ", ".join(map(objects.taint_text, objects.untolerated(node, self._cluster.tolerations)))
                    yield f"{error}; it has the taint {taints}" if taints else error

        condition = no_errors("every GPU node offers its GPUs", self._cluster.cache, lambda: list(errors()))
        return condition.named("is_advertised")

    def require(self, *, nodes: int = 1, gpus: int = 1, alike: bool = False) -> None:
        if len(self.nodes) < nodes or self.smallest < gpus or (alike and self.smallest != self.largest):
            sizes = ", ".join(str(self.size(name)) for name in self.nodes) or "no"
            wanted = "equal nodes" if alike else "nodes"
            raise CannotRun(f"it needs {nodes} {wanted} of {gpus} or more GPUs; the pool has nodes of {sizes}")

    def require_given_size(self) -> None:
        """Skips the case if the nodes lack the CPU, memory or other resources that the settings give them."""
        if self._cluster.can(Ability.REAL_KUBELET) and any(self.hardware(name).resources for name in self.nodes):
            raise CannotRun("a real kubelet offers its own CPU and memory, and not the pool's; use stand-in nodes")

    def use(self, count: int) -> list[str]:
        self.require(nodes=count)
        self.nodes = self.nodes[:count]
        return self.nodes

    def reshape(self, *cards: int, **hardware: Any) -> list[str]:
        """Narrows the pool to one node for each number, with that many cards. `hardware` may set `memory`, in MiB."""
        sizes = dict(zip(self.use(len(cards)), cards, strict=True))
        changed = {name: replace(self.hardware(name), **hardware) for name in sizes}
        self.fake.change({name: layouts.with_devices(changed[name], size) for name, size in sizes.items()})
        return self.nodes

    def filling(self, work: Work, nodes: Sequence[str] | None = None, leave: int = 0) -> Iterator[Work]:
        """Yields a pod for each node that takes all its GPUs but `leave`."""
        for node in self.nodes if nodes is None else nodes:
            if (gpus := self.size(node) - leave) > self.scheme.most:  # more than one container may have
                yield replace(work, gpus=1, more_containers=(1,) * (gpus - 1), nodes=(node,))
            elif gpus > 0:
                yield replace(work, gpus=gpus, nodes=(node,))

    def restore(self, *, wait: bool = True, keep_scheme: Scheme | None = None) -> None:
        self.nodes = list(self._all)
        self.fake.restore(wait=wait, keep_scheme=keep_scheme)

    def _offered_and_present(self, node: Obj) -> tuple[int, int]:
        if found := self._cluster.schemes.get(objects.name(node)):
            return offered_and_described(self._cluster.cache, node, found[1])
        offered = self.scheme.offer(node).gpus
        if hardware := hardware_of(node):
            return offered, sum(card.healthy for card in hardware.cards)
        return offered, max(offered, installed_cards(node, self.scheme))
