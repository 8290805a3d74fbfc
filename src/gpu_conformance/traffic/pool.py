"""The GPU nodes that a case may use, and the faults that it may inject into fake ones."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.component import Component
from gpu_conformance.devices import dra
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import MIG, NAMED, SELECTABLE, find, offered_and_described
from gpu_conformance.devices.whole import WHOLE, installed_cards
from gpu_conformance.errors import CannotRun, HarnessError, OutOfReach
from gpu_conformance.fakenode import layouts, slices
from gpu_conformance.fakenode.inventory import HARDWARE, POOL, Hardware, hardware_of
from gpu_conformance.hardware.nodes import why_unfit
from gpu_conformance.kube import features, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.keys import HOSTNAME
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.requests import requests
from gpu_conformance.kube.waits import Condition, eventually, no_faults
from gpu_conformance.model.features import Ability
from gpu_conformance.model.operations import ChangeHardware, Operation, Patch, Recreate

TAINT = "gpu-conformance.io/fault"
TOUCHED = "gpu-conformance.io/touched"


def is_neighbour(pod: Obj, cluster: Cluster) -> bool:
    """A pod that holds GPUs and is not of this run."""
    return not objects.namespace(pod).startswith(cluster.namespace_prefix) and registry.devices().uses_gpus(pod)


class Pool:
    """The nodes of the component's pool that advertise GPUs. Whatever a case does to them is undone when it ends."""

    def __init__(
        self,
        cluster: Cluster,
        component: Component,
        on_new_hardware: Callable[[], None] = lambda: None,
        only: Scheme | None = None,
    ) -> None:
        """With `only`, it has just the nodes that were found to have that scheme."""
        self._cluster, self._component, self._on_new_hardware = cluster, component, on_new_hardware
        self.scheme = self._usual = only or component.devices
        self._all = [name for name in map(objects.name, cluster.gpu_nodes(component.pool)) if self.size(name)]
        if only:
            self._all = [name for name in self._all if cluster.schemes.get(name, [WHOLE.name])[0] == only.name]
        if only is dra.DRA:
            cluster.cache.watch(dra.RESOURCE_CLAIM)  # for the checker
        if cluster.usable is not None:
            pods = cluster.cache.items(POD) if cluster.is_shared else []
            free = cluster.usable - {objects.node_of(pod) for pod in pods if is_neighbour(pod, cluster)}
            self._all = [name for name in self._all if name in free and not (pods and why_unfit(self.node(name)))]
        self._before: dict[str, Obj] = {}
        self._labels: set[str] = set()
        self._recreated: set[str] = set()
        self._known_at = 0.0
        self._has_slices = False
        self.nodes = list(self._all)

    def node(self, name: str) -> Obj:
        if (node := self._cluster.cache.get(NODE, name)) is None:
            raise HarnessError(f"node {name} has left the cluster")
        return node

    def hostname(self, name: str) -> str:
        return objects.labels(self.node(name))[HOSTNAME]

    def size(self, name: str) -> int:
        return self.scheme.offer_in(self._cluster.cache, self.node(name)).gpus

    def labels(self, name: str) -> dict[str, str]:
        return objects.labels(self.node(name))

    def room_for_pods(self, name: str) -> int:
        here = [pod for pod in self._cluster.cache.items(POD) if objects.node_of(pod) == name]
        return objects.allocatable(self.node(name), "pods") - sum(map(objects.occupies_node, here))

    def free(self, name: str, resource: str) -> int:
        """Of `cpu`, in whole cores, or of `memory`, in bytes."""
        here = filter(objects.occupies_node, self._cluster.cache.lookup(POD, objects.node_of, name))
        offered = objects.quantity(self.node(name)["status"]["allocatable"][resource])
        return int(offered - sum(requests(pod).get(resource, 0) for pod in here))

    @property
    def gpus(self) -> int:
        return sum(map(self.size, self.nodes))

    @property
    def gpus_in_cluster(self) -> int:
        """As the nodes advertise them, in every pool."""
        if self.scheme is dra.DRA:
            return sum(self.size(objects.name(node)) for node in self._cluster.nodes())
        return sum(objects.allocatable(node, self.scheme.resource) for node in self._cluster.nodes())

    @property
    def largest(self) -> int:
        """The GPUs of the largest node."""
        return max(map(self.size, self.nodes))

    @property
    def smallest(self) -> int:
        return min(map(self.size, self.nodes))

    @property
    def card_memory(self) -> int:
        """In MiB, on the first node."""
        return self.scheme.offer(self.node(self.nodes[0])).memory

    @property
    def common_labels(self) -> dict[str, str]:
        each = [objects.labels(self.node(name)) for name in self.nodes]
        keys = (POOL, "kubernetes.io/os")
        return {key: each[0][key] for key in keys if len({labels.get(key) for labels in each} - {None}) == 1}

    @property
    def is_advertised(self) -> Condition:
        """Every GPU node of the pool offers its GPUs: the healthy ones of a fake node, and all that a real one has."""

        def faults() -> list[str]:
            found = []
            for node in self._cluster.gpu_nodes(self._component.pool):
                offered, true = self._offered_and_present(node)
                if offered != true or not offered:
                    taints = ", ".join(map(objects.taint_text, objects.untolerated(node, self._cluster.tolerations)))
                    has = f" of its {true}" if hardware_of(node) or true else ""
                    found.append(
                        f"node {objects.name(node)} offers {offered}{has} GPUs"
                        + (f"; it has the taint {taints}" if taints else "")
                    )
            return found

        return no_faults("every GPU node offers its GPUs", self._cluster.cache, faults).named("is_advertised")

    def require(self, *, nodes: int = 1, gpus: int = 1, alike: bool = False) -> None:
        """Does not run the case unless the pool has this many nodes, each with this many GPUs."""
        if len(self.nodes) < nodes or self.smallest < gpus or (alike and self.smallest != self.largest):
            sizes = ", ".join(str(self.size(name)) for name in self.nodes) or "no"
            raise CannotRun(
                f"it needs {nodes} {'like ' * alike}nodes of {gpus} or more GPUs; the pool has nodes of {sizes}"
            )

    def require_given_size(self) -> None:
        """Does not run the case where the nodes lack the CPU, memory or other resources that the settings give them."""
        if self._cluster.can(Ability.REAL_KUBELET) and any(self.hardware(name).resources for name in self.nodes):
            raise CannotRun("a real kubelet offers its own CPU and memory, and not the pool's; use stand-in nodes")

    def use(self, count: int) -> list[str]:
        """Narrows the pool to its first nodes."""
        self.require(nodes=count)
        self.nodes = self.nodes[:count]
        return self.nodes

    def reshape(self, *cards: int, **hardware: Any) -> list[str]:
        """Narrows the pool to one node for each number, with that many cards. `hardware` may set `memory`, in MiB."""
        __tracebackhide__ = True
        sizes = dict(zip(self.use(len(cards)), cards, strict=True))
        changed = {name: replace(self.hardware(name), **hardware) for name in sizes}
        self._change({name: layouts.with_devices(changed[name], size) for name, size in sizes.items()})
        return self.nodes

    def alter(self, name: str, *, cards: int | None = None, unhealthy: int | None = None, **hardware: Any) -> None:
        """Changes one node: loses or returns cards, makes some unhealthy, or sets any field of `Hardware`."""
        __tracebackhide__ = True
        altered = replace(self.hardware(name), **hardware)
        if altered.allocation_fails and self.scheme is dra.DRA:
            raise CannotRun("a kubelet keeps trying a claim that it cannot prepare, so the pod does not fail")
        altered = altered if cards is None else layouts.with_devices(altered, cards)
        self._change({name: altered if unhealthy is None else layouts.with_unhealthy(altered, unhealthy)})

    def use_scheme(self, scheme: Scheme) -> None:
        """Makes the nodes offer as many of the scheme's devices as they had cards."""
        __tracebackhide__ = True
        if scheme.fake_plugin or scheme.layout:
            self._change({name: self._under(scheme, self.hardware(name)) for name in self.nodes})
        self.scheme = scheme

    def offer_as(self, name: str, devices: str, count: int) -> None:
        """Gives one node another scheme than the pool's, with this many devices."""
        __tracebackhide__ = True
        first = hardware_of(self._before.get(name) or self.node(name)) or self.hardware(name)
        self._change({name: self._under(find(devices, SELECTABLE, "offer_as"), first.with_cards(count))})

    def partition(self, name: str, *cards: Sequence[str], model: str = "h100") -> None:
        """Gives a node one card for each list of MIG profiles, under the strategy `mixed`. An empty one stays whole."""
        __tracebackhide__ = True
        self._change({name: layouts.partitioned(replace(self.hardware(name), layout=MIG.layout), cards, model)})

    def limit_pods(self, name: str, room: int) -> None:
        """Lowers a stand-in node's limit of pods, to leave room for this many more. A real kubelet keeps its own."""
        __tracebackhide__ = True
        if not self._cluster.can(Ability.REAL_KUBELET):
            limit = objects.allocatable(self.node(name), "pods") - self.room_for_pods(name) + room
            self._patch(name, {"status": {"allocatable": {"pods": str(limit)}}})

    def label(self, name: str, labels: dict[str, str | None]) -> None:
        __tracebackhide__ = True
        self._labels |= set(labels)
        self._patch(name, {"metadata": {"labels": labels}})

    def taint(self, name: str, effect: str | None) -> Obj:
        """Sets the case's one taint, or with None lifts it. Returns its toleration."""
        __tracebackhide__ = True
        taints = [each for each in objects.dig(self.node(name), "spec", "taints", default=()) if each["key"] != TAINT]
        taints += [{"key": TAINT, "effect": effect}] if effect else []
        self._patch(name, {"spec": {"taints": taints}})
        return {"key": TAINT, "operator": "Exists"}

    def cordon(self, name: str, cordoned: bool = True) -> None:
        __tracebackhide__ = True
        self._patch(name, {"spec": {"unschedulable": cordoned}})

    @contextlib.contextmanager
    def absent(self, name: str) -> Iterator[None]:
        """Deletes a stand-in node. When the block ends it registers again, without the components' annotations."""
        __tracebackhide__ = True
        if not self._cluster.is_embedded or self.scheme is dra.DRA:
            raise CannotRun("only a stand-in node of the embedded target registers again, and not under DRA")
        node, cache = self.node(name), self._cluster.cache
        notes = {key: text for key, text in objects.annotations(node).items() if key.startswith("gpu-conformance.io/")}
        own = {key: amount for key, amount in node["status"]["allocatable"].items() if "/" not in key}
        status = node["status"] | {"capacity": own, "allocatable": own}  # device plugins follow later
        with self._cluster.performing(Recreate(objects.title(node))):
            self._recreated.add(name)
            self._cluster.api.delete(node)
            try:
                time.sleep(self._cluster.limits.hold / 2)
                yield
            finally:
                made = self._cluster.api.create(
                    NODE.new(name, labels=objects.labels(node), annotations=notes, spec=node["spec"], status=status)
                )

            def unknown() -> list[str]:
                return (
                    [] if objects.uid(cache.get(NODE, name) or node) == objects.uid(made) else ["the watch is behind"]
                )

            eventually(no_faults(f"node {name} is back", cache, unknown))
        self._change({name: self.hardware(name)})

    def hardware(self, name: str) -> Hardware:
        if (hardware := hardware_of(self.node(name))) is None:
            raise OutOfReach(Ability.FAKE_NODES.value)
        return hardware

    def await_schedulers(self) -> None:
        """A scheduler has its own watch of the nodes, which may lag behind ours, and gives no sign of how far it is."""
        time.sleep(max(0.0, self._known_at - time.monotonic()))

    def restore(self, *, wait: bool = True, under: Scheme | None = None) -> None:
        """With `under`, the nodes keep that scheme, and must be restored again."""
        __tracebackhide__ = True
        self.nodes, self.scheme = list(self._all), under or self._usual
        self._touch_pods_of_recreated_nodes()
        for name, before in self._before.items():
            labels = {key: objects.labels(before).get(key) for key in self._labels}
            spec = {key: objects.dig(before, "spec", key) for key in ("taints", "unschedulable")}
            self._patch(name, {"metadata": {"labels": labels}, "spec": spec})
            if (pods := objects.allocatable(before, "pods")) != objects.allocatable(self.node(name), "pods"):
                self._patch(name, {"status": {"allocatable": {"pods": str(pods)}}})
        was = {name: each for name, before in self._before.items() if (each := hardware_of(before))}
        was = {name: self._under(under, each) for name, each in was.items()} if under else was
        self._change({name: each for name, each in was.items() if each != self.hardware(name)}, wait=wait)
        if not under:
            self._before, self._known_at = {}, 0.0

    def _touch_pods_of_recreated_nodes(self) -> None:
        """A scheduler may forget a deleted node's pods until they next change. DaemonSets' pods outlast the case."""
        touch = {"metadata": {"annotations": {TOUCHED: str(time.time())}}}
        for pod in self._cluster.cache.items(POD) if self._recreated else ():
            if objects.node_of(pod) in self._recreated:
                self._cluster.api.patch(pod, touch)
        self._recreated.clear()

    def _offered_and_present(self, node: Obj) -> tuple[int, int]:
        if found := self._cluster.schemes.get(objects.name(node)):
            return offered_and_described(self._cluster.cache, node, found[1])
        offered = self.scheme.offer(node).gpus
        if hardware := hardware_of(node):
            return offered, sum(card.healthy for card in hardware.cards)
        return offered, max(offered, installed_cards(node, self.scheme))

    def _under(self, scheme: Scheme, hardware: Hardware) -> Hardware:
        if scheme is dra.DRA and not self._has_slices:
            features.require(self._cluster.api, features.CLAIMS)
            self._cluster.api.apply(dra.CLASS_OF_CARDS)
            self._cluster.cache.watch(dra.RESOURCE_CLAIM)  # for the checker
            self._has_slices = True
        plugin, resource = scheme.fake_plugin or hardware.plugin, scheme.resource if scheme.layout == NAMED else ""
        changed = replace(hardware, plugin=plugin, layout=scheme.layout, resource=resource)
        return layouts.with_devices(changed, len(hardware.cards))

    def _unpublished(self, name: str, hardware: Hardware) -> list[str]:
        missing = registry.node_agents().unpublished(self.node(name), hardware)
        if self._has_slices:
            both = (dra.published(self._cluster.cache, name), slices.devices(hardware))
            shown, wanted = ([(each["name"], each["attributes"]) for each in devices] for devices in both)
            missing += [] if shown == wanted else ["its ResourceSlice is out of date"]
        return [f"{name}: {each}" for each in missing]

    def _patch(self, name: str, change: Obj, operation: Operation | None = None) -> None:
        __tracebackhide__ = True
        if not self._cluster.can(Ability.FAKE_NODES):
            raise OutOfReach(Ability.FAKE_NODES.value)
        self._before.setdefault(name, self.node(name))
        with self._cluster.performing(operation or Patch(f"Node {name}", change)):
            patched = self._cluster.api.patch(self.node(name), change, "status" if "status" in change else "")
            version = int(objects.dig(patched, "metadata", "resourceVersion"))

            def stale() -> list[str]:
                return ["the watch is behind"] if int(self.node(name)["metadata"]["resourceVersion"]) < version else []

            eventually(no_faults(f"the change of {name} shows", self._cluster.cache, stale))
        self._known_at = time.monotonic() + self._cluster.limits.hold / 2

    def _change(self, wanted: dict[str, Hardware], *, wait: bool = True) -> None:
        __tracebackhide__ = True
        for name, hardware in wanted.items():
            healthy, text = sum(card.healthy for card in hardware.cards), hardware.to_json()
            operation = ChangeHardware(name, len(hardware.cards), healthy, hardware.memory, text)
            self._patch(name, {"metadata": {"annotations": {HARDWARE: text}}}, operation)

        def unpublished() -> list[str]:
            return [each for name, hardware in wanted.items() for each in self._unpublished(name, hardware)]

        if wanted and wait:
            eventually(no_faults("the nodes show their new hardware", self._cluster.cache, unpublished))
            self._known_at = time.monotonic() + self._cluster.limits.hold / 2
            eventually(self._component.knows_nodes(self._cluster), self._cluster.limits.usage)
            self._on_new_hardware()
