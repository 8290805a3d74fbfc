"""Changes fake GPU nodes during a case, and undoes the changes afterwards."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.component import Component
from gpu_conformance.devices import dra
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import MIG, NAMED, SELECTABLE, find
from gpu_conformance.errors import CannotRun, HarnessError, OutOfReach
from gpu_conformance.fakenode import layouts, slices
from gpu_conformance.fakenode.inventory import HARDWARE, Hardware, hardware_of
from gpu_conformance.kube import features, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.waits import await_cached, eventually, no_errors
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.operations import ChangeHardware, Operation, Patch, Recreate

TAINT = "gpu-conformance.io/fault"
_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
TOUCHED = "gpu-conformance.io/touched"


class FakeNodes:
    def __init__(self, cluster: Cluster, component: Component, scheme: Scheme, on_change: Callable[[], Any]) -> None:
        self._cluster, self._component, self._on_change = cluster, component, on_change
        self.scheme = self._usual_scheme = scheme
        self._before: dict[str, Obj] = {}
        self._labels: set[str] = set()
        self._recreated: set[str] = set()
        self._known_at = 0.0
        self._has_slices = False
        self.follow: Callable[[Mapping[str, Hardware]], object] = lambda _: None
        """Lets real node agents see the new hardware of the nodes whose hardware has changed."""

    def node(self, name: str) -> Obj:
        if (node := self._cluster.cache.get(NODE, name)) is None:
            raise HarnessError(f"node {name} has left the cluster")
        return node

    def use_scheme(self, names: Sequence[str], scheme: Scheme) -> None:
        """Makes the nodes offer as many of the scheme's devices as they had cards."""
        if scheme.fake_plugin or scheme.layout:
            self.change({name: self._with_scheme(scheme, self.hardware(name)) for name in names})
        self.scheme = scheme

    def restore(self, *, wait: bool = True, keep_scheme: Scheme | None = None) -> None:
        """Undoes all changes. With `keep_scheme`, the nodes keep that scheme and must be restored again later."""
        self.scheme = keep_scheme or self._usual_scheme
        self._touch_pods_of_recreated_nodes()
        wanted = {}
        for name, before in self._before.items():
            if self._cluster.can(Ability.RECREATE):
                self.set_ready(name, is_ready=True)
            labels = {key: objects.labels(before).get(key) for key in self._labels}
            spec = {key: objects.dig(before, "spec", key) for key in ("taints", "unschedulable")}
            self._patch(name, {"metadata": {"labels": labels}, "spec": spec})
            if (pods := objects.allocatable(before, "pods")) != objects.allocatable(self.node(name), "pods"):
                self._patch(name, {"status": {"allocatable": {"pods": str(pods)}}})
            if hardware := hardware_of(before):
                wanted[name] = self._with_scheme(keep_scheme, hardware) if keep_scheme else hardware
        self.change({name: hardware for name, hardware in wanted.items() if hardware != self.hardware(name)}, wait=wait)
        if not keep_scheme:
            self._before, self._known_at = {}, 0.0

    def alter(self, name: str, *, cards: int | None = None, unhealthy: int | None = None, **hardware: Any) -> None:
        altered = replace(self.hardware(name), **hardware)
        if altered.allocation_fails and self.scheme is dra.DRA:
            raise CannotRun("a kubelet keeps trying a claim that it cannot prepare, so the pod does not fail")
        altered = altered if cards is None else layouts.with_devices(altered, cards)
        self.change({name: altered if unhealthy is None else layouts.with_unhealthy(altered, unhealthy)})

    def offer_as(self, name: str, devices: str, count: int) -> None:
        first = hardware_of(self._before.get(name) or self.node(name)) or self.hardware(name)
        self.change({name: self._with_scheme(find(devices, SELECTABLE, "offer_as"), first.with_cards(count))})

    def partition(self, name: str, *cards: Sequence[str], model: str = "h100") -> None:
        """Gives a node one card for each list of MIG profiles, under the strategy `mixed`. An empty one stays whole."""
        self.change({name: layouts.partitioned(replace(self.hardware(name), layout=MIG.layout), cards, model)})

    def limit_pods(self, name: str, room: int) -> None:
        """Lowers a stand-in node's limit of pods, to leave room for this many more. A real kubelet keeps its own."""
        if not self._cluster.can(Ability.REAL_KUBELET):
            pods = self._cluster.cache.lookup(POD, objects.node_of, name)
            limit = sum(map(objects.occupies_node, pods)) + room
            self._patch(name, {"status": {"allocatable": {"pods": str(limit)}}})

    def label(self, name: str, labels: dict[str, str | None]) -> None:
        self._labels |= set(labels)
        self._patch(name, {"metadata": {"labels": labels}})

    def taint(self, name: str, effect: str | None) -> Obj:
        """Sets the case's one taint, or removes it if `effect` is None. Returns its toleration."""
        taints = objects.dig(self.node(name), "spec", "taints", default=())
        others = [taint for taint in taints if taint["key"] != TAINT]
        self._patch(name, {"spec": {"taints": [*others, {"key": TAINT, "effect": effect}] if effect else others}})
        return {"key": TAINT, "operator": "Exists"}

    def set_ready(self, name: str, *, is_ready: bool) -> None:
        """Reports a stand-in node as lost or back, and taints it as the node life cycle controller would."""
        node, now = self.node(name), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        if objects.is_true(node, "Ready") == is_ready:
            return
        others = [found for found in node["status"]["conditions"] if found["type"] != "Ready"]
        ready = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": now}
        self._patch(name, {"status": {"conditions": [ready, *others]}})
        taints = [taint for taint in objects.maps(node, "spec", "taints") if taint != _NOT_READY]
        self._patch(name, {"spec": {"taints": taints if is_ready else [*taints, _NOT_READY]}})

    def cordon(self, name: str, cordoned: bool = True) -> None:
        self._patch(name, {"spec": {"unschedulable": cordoned}})

    @contextlib.contextmanager
    def absent(self, name: str) -> Iterator[None]:
        """Deletes a stand-in node. When the block ends it registers again, without the components' annotations."""
        if not self._cluster.can(Ability.RECREATE) or self.scheme is dra.DRA:
            raise CannotRun("only a stand-in node of the embedded target registers again, and not under DRA")
        node = self.node(name)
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
                copy = NODE.new(name, labels=objects.labels(node), annotations=notes, spec=node["spec"], status=status)
                made = self._cluster.api.create(copy)
            await_cached(self._cluster.cache, made, lambda: self._cluster.cache.get(NODE, name))
        self.change({name: self.hardware(name)})

    def hardware(self, name: str) -> Hardware:
        if (hardware := hardware_of(self.node(name))) is None:
            raise OutOfReach(Ability.FAKE_NODES.value)
        return hardware

    def await_schedulers(self) -> None:
        """Sleeps, because a scheduler's own watch of the nodes may lag behind ours, and does not show its progress."""
        time.sleep(max(0.0, self._known_at - time.monotonic()))

    def _touch_pods_of_recreated_nodes(self) -> None:
        """A scheduler may forget a deleted node's pods until they next change. DaemonSets' pods outlast the case."""
        touch = {"metadata": {"annotations": {TOUCHED: str(time.time())}}}
        for pod in self._cluster.cache.items(POD) if self._recreated else ():
            if objects.node_of(pod) in self._recreated:
                self._cluster.api.patch(pod, touch)
        self._recreated.clear()

    def _with_scheme(self, scheme: Scheme, hardware: Hardware) -> Hardware:
        if scheme is dra.DRA and not self._has_slices:
            features.require(self._cluster.api, features.CLAIMS)
            self._cluster.api.apply(dra.CLASS_OF_CARDS)
            self._cluster.cache.watch(dra.RESOURCE_CLAIM)  # the rules read the claims
            self._has_slices = True
        plugin, resource = scheme.fake_plugin or hardware.plugin, scheme.resource if scheme.layout == NAMED else ""
        if scheme is dra.DRA and Feature.DRA_DRIVER in self._component.features:
            plugin = dra.REAL_DRIVER
        changed = replace(hardware, plugin=plugin, layout=scheme.layout, resource=resource)
        return layouts.with_devices(changed, len(hardware.cards))

    def _unpublished(self, name: str, hardware: Hardware) -> list[str]:
        missing = registry.node_agents().unpublished(self.node(name), hardware)
        if self._has_slices:
            missing += slices.differences(dra.published(self._cluster.cache, name), hardware)
        return [f"{name}: {error}" for error in missing]

    def _patch(self, name: str, change: Obj, operation: Operation | None = None) -> None:
        if not self._cluster.can(Ability.FAKE_NODES):
            raise OutOfReach(Ability.FAKE_NODES.value)
        self._before.setdefault(name, self.node(name))
        with self._cluster.performing(operation or Patch(f"Node {name}", change)):
            patched = self._cluster.api.patch(self.node(name), change, "status" if "status" in change else "")
            await_cached(self._cluster.cache, patched, lambda: self.node(name))
        self._known_at = time.monotonic() + self._cluster.limits.hold / 2

    def change(self, wanted: dict[str, Hardware], *, wait: bool = True) -> None:
        changed = {name: hardware for name, hardware in wanted.items() if hardware != self.hardware(name)}
        for name, hardware in wanted.items():
            healthy, text = sum(card.healthy for card in hardware.cards), hardware.to_json()
            operation = ChangeHardware(name, len(hardware.cards), healthy, hardware.memory, text)
            self._patch(name, {"metadata": {"annotations": {HARDWARE: text}}}, operation)
        if changed:
            self.follow(changed)

        def unpublished() -> list[str]:
            return [error for name, hardware in wanted.items() for error in self._unpublished(name, hardware)]

        if wanted and wait:
            eventually(no_errors("the nodes show their new hardware", self._cluster.cache, unpublished))
            self._known_at = time.monotonic() + self._cluster.limits.hold / 2
            eventually(self._component.knows_nodes(self._cluster), self._cluster.limits.usage)
            self._on_change()
