"""The fixture `autoscaler`: a pool of nodes that an autoscaler buys for the case's work."""

import re
from typing import Any

from gpu_conformance.adapter.autoscaling import Autoscaler
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import EVENT, NODE, POD, Obj
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_errors, step
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import as_facts
from gpu_conformance.model.work import Work
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload

_NAME = "gpu"
"""The cases run alone, so one name does. It is in each node's name, and KAI fails on one of over 63 characters."""
_TAINT = {"key": "gpu-conformance.io/bought", "effect": "NoSchedule"}
"""It keeps other pods from asking for these nodes."""


class NodePool:
    def __init__(self, adapter: Autoscaler, scheduler: Scheduler) -> None:
        self._adapter, self._scheduler, self._cluster = adapter, scheduler, scheduler.scope.cluster
        self._name, self._made = _NAME, list[Obj]()
        self._work: dict[str, Any] = {}
        self.slow_seconds = self._cluster.limits.timer
        """Long enough for a consolidation, which the autoscaler checks twice before it acts."""

    def start(self, most_gpus: int = 32, *, quota: int = 32) -> None:
        """Takes the GPUs from the fixed nodes, and creates the pool, with a queue where the scheduler has those."""
        pool, api = self._scheduler.pool, self._cluster.api
        pool.fake.change({name: pool.hardware(name).with_unhealthy(pool.size(name)) for name in pool.nodes})
        labels = {key: text for key, text in pool.common_labels.items() if "kubernetes.io/" not in key}
        with step(f"create a pool of at most {most_gpus} GPUs"):
            self._made += map(api.create, self._adapter.node_pool(self._name, labels, [_TAINT], most_gpus))
        self._work = {"pin_to_pool": False, "selector": {self._adapter.pool_label: self._name}}
        self._work["tolerations"] = (_TAINT | {"operator": "Exists"},)
        if Feature.QUOTA in self._scheduler.component.features:
            self._work["queue"] = self._scheduler.queue(quota)

    def work(self, *, stays: bool = False, **fields: Any) -> Work:
        """Returns work for this pool. With `stays`, it is marked as not to be disrupted."""
        return Work(annotations=self._adapter.do_not_disrupt if stays else {}, **self._work, **fields)

    def consolidate(self) -> None:
        with step("let the autoscaler remove nodes"):
            self._cluster.api.patch(self._made[-1], self._adapter.consolidating())

    @property
    def sizes(self) -> list[int]:
        """The number of GPUs of each node."""
        return sorted(objects.allocatable(node, NVIDIA) for node in self._own(self._cluster.cache.items(NODE)))

    def has_bought(self, count: int) -> Condition:
        """A node counts from when it is ordered until it has gone."""

        def look() -> Seen:
            cache = self._cluster.cache
            bought = max(len(self._own(cache.items(kind))) for kind in (self._adapter.purchase_type, NODE))
            return Seen(bought == count, f"it has {bought}", facts=as_facts({"bought": bought}))

        return Condition(f"the pool has {count} nodes", self._cluster.cache, look).named("has_bought", self._name)

    def explains_its_limit_to(self, workload: Workload) -> Condition:
        def errors() -> list[str]:
            pods, events = {*map(objects.uid, workload.pods)}, self._cluster.api.items(EVENT, self._namespace)
            said = [event.get("message", "") for event in events if event["involvedObject"].get("uid") in pods]
            is_explained = any(re.search(self._adapter.limit_message, message) for message in said)
            return [] if is_explained else said or ["it has no event"]

        expectation = f"an event of {workload} says that its pool has reached its limit"
        return no_errors(expectation, self._cluster.cache, errors, polls=True).named("explains_limit", workload.name)

    def remove(self) -> None:
        """Kubernetes would delete the DaemonSets' pods of a lost node too, but only after a minute."""
        api, cache = self._cluster.api, self._cluster.cache
        nodes = {*map(objects.name, self._own(cache.items(NODE)))}

        def left() -> list[str]:
            # A node that registers just as its purchase is cancelled has no owner, so it is deleted too.
            found = self._own([*api.items(self._adapter.purchase_type), *cache.items(NODE)])
            for obj in found:
                api.delete(obj)
            return [*map(objects.title, found)]

        for obj in reversed(self._made):
            api.delete(obj)
        if self._made:
            eventually(no_errors("the pool's nodes have gone", cache, left, polls=True), self.slow_seconds)
        for pod in [pod for pod in cache.items(POD) if objects.node_of(pod) in nodes]:
            api.delete(pod, grace_seconds=0)

    @property
    def _namespace(self) -> str:
        return self._scheduler.scope.namespace

    def _own(self, found: list[Obj]) -> list[Obj]:
        return [obj for obj in found if objects.labels(obj).get(self._adapter.pool_label) == self._name]
