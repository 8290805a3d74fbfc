"""What every component has: a name, features, pods, and a state of readiness."""

import abc
import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar

from gpu_conformance.adapter.config import Config
from gpu_conformance.adapter.groups import PodGroups
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.fakenode.node_agents import NodeAgent
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import DAEMON_SET, DEPLOYMENT, POD, Kind, Obj
from gpu_conformance.kube.waits import Condition, Seen, no_errors
from gpu_conformance.model import defects
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import Problem
from gpu_conformance.model.work import COMMON_POOL

SUPPORTED = 2
"""How many of a component's `versions` are supported. Older ones stay only because their defects prove checks."""


class Component(abc.ABC):
    """An instance stands for one installation."""

    name: ClassVar[str]
    features: ClassVar[frozenset[Feature]]
    versions: ClassVar[tuple[str, ...]] = ()
    """The releases that the suite has been run with, the default first."""
    rank: ClassVar[int] = 100
    """Its place in lists and reports."""
    kinds: ClassVar[tuple[Kind, ...]] = ()
    """Its own objects, which a failure shows."""
    pool: ClassVar[str] = COMMON_POOL
    devices: ClassVar[Scheme] = WHOLE
    """How the nodes of its pool offer their GPUs."""
    opt_out_labels: ClassVar[dict[str, str]] = {}
    """On a namespace or a pod, they keep its webhook from taking pods that are meant for another scheduler."""
    annotation_pattern: ClassVar[str] = ""
    """A regular expression for the start of its own annotations' keys. Evidence shows others only as a digest."""
    webhook_pattern: ClassVar[str] = ""
    """A regular expression for the names of its admission webhooks."""
    node_agent: ClassVar[NodeAgent | None] = None
    simulated: ClassVar[tuple[str, ...]] = ()
    """Its parts that the node agent plays where the GPUs are fake."""
    diagnosis_rules: ClassVar[tuple[Callable[..., Iterable[Any]], ...]] = ()
    """Each takes a `diagnose.view.View`, and gives `Symptom`s."""
    pod_groups: ClassVar[PodGroups | None] = None
    namespace = ""
    version = ""
    selectors: list[dict[str, str]] | None = None
    """Where it was found in a namespace that it may share: the labels of its own pods."""
    config = Config()

    @classmethod
    @functools.cache
    def defects(cls) -> tuple[defects.Defect, ...]:
        """From `defects.yaml`, beside its module."""
        file = Path(inspect.getfile(cls)).with_name("defects.yaml")
        return defects.read(file, cls.name) if file.exists() else ()

    def has(self, feature: Feature) -> bool:
        """Whether this installation has it on."""
        return feature in self.features and feature not in self.config.turned_off

    def config_on_shared_cluster(self, cluster: Cluster) -> Config:
        """Its configuration, less what its version or someone else's cluster rules out."""
        return self.config

    def exemption(self, namespace_labels: dict[str, str], kind: Kind) -> dict[str, str]:
        """Further labels by which a namespace keeps it from holding such objects back. Raises CannotRun if none do."""
        return {}

    def owns(self, pod: Obj) -> bool:
        return objects.namespace(pod) == self.namespace and self._selects(objects.labels(pod))

    def pods(self, cache: Cache) -> list[Obj]:
        return list(filter(self.owns, cache.items(POD, self.namespace)))

    def controllers(self, cache: Cache) -> list[Obj]:
        """Its Deployments and DaemonSets."""
        found = [each for kind in (DEPLOYMENT, DAEMON_SET) for each in cache.items(kind, self.namespace)]
        return [each for each in found if self._selects(objects.labels(each["spec"]["template"]))]

    def is_up(self, cluster: Cluster) -> Condition:
        """All of its pods are there and ready."""

        def look() -> Seen:
            controllers = self.controllers(cluster.cache)
            faults = [fault for each in controllers if (fault := describe.rollout_error(each))]
            if Feature.CHART in self.features and not controllers:
                faults.append(f"namespace {self.namespace} has no Deployment")
            pods = [pod for pod in self.pods(cluster.cache) if not objects.is_true(pod, "Ready")] if faults else []
            final = any(map(describe.is_failing_permanently, pods)) or any(
                "scaled to zero" in fault for fault in faults
            )
            lines = [describe.pod_line(pod) for pod in pods if objects.phase(pod) != "Succeeded"]
            return Seen(not faults, "\n".join(faults + lines[:8]), final)

        return Condition(f"{self.name} is running", cluster.cache, look).named("is_up", self.name)

    def is_settled(self, cluster: Cluster) -> Condition:
        """Its own status objects say that it is ready, and have stopped changing."""
        return no_errors(f"{self.name}'s objects have settled", cluster.cache, lambda: self.unsettled(cluster.cache))

    def unsettled(self, cache: Cache) -> list[str]:
        return []

    def knows_nodes(self, cluster: Cluster) -> Condition:
        """It has taken in the nodes' present hardware."""
        return no_errors(f"{self.name} knows the nodes", cluster.cache, list)

    def _selects(self, labels: dict[str, str]) -> bool:
        return self.selectors is None or any(each.items() <= labels.items() for each in self.selectors)


def differences(what: str, seen: object, true: object) -> list[str]:
    return [] if seen == true else [Problem(f"{what} is {seen!r}, not {true!r}", field=what, seen=seen, expected=true)]
