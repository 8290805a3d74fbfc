"""The rules `status` and `has_correct_metadata`: what a component records about work agrees with the pods.

Only the adapter knows the component's objects, so the observation keeps every object that the adapter reads.
"""

import abc
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.chart import Operands
from gpu_conformance.adapter.component import Component, differences
from gpu_conformance.adapter.config import Config
from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache, Index
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.violations import Observation, Problem, Violation, merged_facts
from gpu_conformance.model.work import Submission


@dataclass(frozen=True)
class Installed:
    """An adapter's state for one installation, as a history stores it."""

    name: str
    version: str
    namespace: str
    selectors: list[dict[str, str]] | None
    config: Config

    @classmethod
    def of(cls, component: Component) -> Self:
        return cls(component.name, component.version, component.namespace, component.selectors, component.config)

    def adapter(self) -> Component:
        component = registry.adapters()[self.name]()
        vars(component).update(vars(self))
        return component


class _Reads:
    """Replaces the watch cache. It records what it reads from `source`, or replays that if there is no source."""

    def __init__(self, kept: dict[str, list[Obj]], source: Cache | None = None) -> None:
        self._kept, self._source = kept, source

    def as_cache(self) -> Cache:
        return cast(Cache, self)

    def items(self, kind: Kind, namespace: str | None = None) -> list[Obj]:
        return self._read(f"{kind.plural}.{kind.group} in {namespace}", lambda cache: cache.items(kind, namespace))

    def get(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        key = f"{kind.plural}.{kind.group} {namespace}/{name}"
        return next(iter(self._read(key, lambda cache: [*filter(None, [cache.get(kind, name, namespace)])])), None)

    def lookup(self, kind: Kind, index: Index, value: str) -> list[Obj]:
        key = f"{kind.plural}.{kind.group} {index.__name__}={value}"
        return self._read(key, lambda cache: cache.lookup(kind, index, value))

    def _read(self, key: str, read: Callable[[Cache], list[Obj]]) -> list[Obj]:
        if self._source:
            self._kept[key] = read(self._source)
        return list(self._kept[key])


@dataclass(frozen=True, kw_only=True)
class RecordsSeen(Observation):
    installed: Installed
    reads: dict[str, list[Obj]] = field(default_factory=dict)

    def read_from(self, cache: Cache) -> Self:
        """Returns a copy that holds the objects which the rule needs."""
        reads: dict[str, list[Obj]] = {}
        self._apply(_Reads(reads, cache).as_cache())
        return replace(self, reads=reads)

    def violations(self) -> list[Violation]:
        return self._apply(_Reads(self.reads).as_cache())

    @abc.abstractmethod
    def _apply(self, cache: Cache) -> list[Violation]: ...


@dataclass(frozen=True, kw_only=True)
class OwnStatusSeen(RecordsSeen):
    def _apply(self, cache: Cache) -> list[Violation]:
        errors = cast(Operands, self.installed.adapter()).own_status_errors(cache)
        return _as_violations("status", self.installed.name, errors)


@dataclass(frozen=True, kw_only=True)
class StatusSeen(RecordsSeen):
    submission: Submission
    pods: list[Obj]

    def _apply(self, cache: Cache) -> list[Violation]:
        if not self.pods or any(map(objects.is_deleting, self.pods)):  # the pods are still changing
            return []
        errors = cast(Scheduling, self.installed.adapter()).status_errors(cache, self.submission, self.pods)
        return _as_violations("status", self.submission.name, errors)


@dataclass(frozen=True, kw_only=True)
class MetadataSeen(RecordsSeen):
    submission: Submission
    running: list[Obj]
    templates: list[Obj]
    """The pod templates that were submitted. Each pod is compared with the one that it is closest to."""
    nodes: dict[str, str]
    """Maps the name of each GPU node, and the UUID of each card, to the node."""

    def _apply(self, cache: Cache) -> list[Violation]:
        component = cast(Scheduling, self.installed.adapter())
        errors = [
            Problem(f"pod {objects.name(pod)}: {error}", **merged_facts([error]))
            for pod in self.running
            for error in (
                *component.metadata_errors(cache, self.submission, pod),
                *min((self._changes(pod, template) for template in self.templates), key=len),
            )
        ]
        return _as_violations("has_correct_metadata", self.submission.name, errors)

    def _changes(self, pod: Obj, template: Obj) -> list[str]:
        """What was submitted must be unchanged, and nothing that was added may name another node or its cards."""
        found = []
        for part, read in (("label", objects.labels), ("annotation", objects.annotations)):
            submitted, present = read(template), read(pod)
            for key in sorted(submitted):
                found += differences(f"{part} {key}", present.get(key), submitted[key])
            for key in sorted(present.keys() - submitted):
                named = {self.nodes[word] for word in re.findall(r"[\w.-]+", present[key]) if word in self.nodes}
                if named and objects.node_of(pod) not in named:
                    found.append(f"{part} {key} points to node {min(named)}, and the pod is on {objects.node_of(pod)}")
        containers = {container["name"]: container for container in objects.containers(pod)}
        for container in objects.containers(template):
            for resource in container["resources"]["limits"]:
                now = objects.container_request(containers[container["name"]], resource)
                asked = objects.container_request(container, resource)
                found += differences(f"the limit of {resource} in container {container['name']}", now, asked)
        return found


def _as_violations(rule: str, subject: str, errors: Sequence[str]) -> list[Violation]:
    return [Violation(rule, (subject,), str(error), merged_facts([error])) for error in errors]
