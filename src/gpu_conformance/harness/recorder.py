"""Writes the history of a running case, and applies the rules to each event."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Literal

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.component import Component
from gpu_conformance.devices.dra import RESOURCE_CLAIM
from gpu_conformance.devices.selectable import named
from gpu_conformance.errors import HarnessError, NotShown
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Change, Listener
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.scope import RUN, UNCHECKED
from gpu_conformance.kube.waits import Condition
from gpu_conformance.model.history import MAX_EVENTS, ClaimSeen, Content, Event, NodeSeen, Outcome, PodSeen, Start, Tick
from gpu_conformance.model.operations import Operation
from gpu_conformance.model.results import Timeline
from gpu_conformance.model.violations import Observation, Violated, Violation
from gpu_conformance.rules import story
from gpu_conformance.rules.checker import Checker
from gpu_conformance.rules.neighbours import NeighbourSeen
from gpu_conformance.traffic.neighbours import LEAVING, NEIGHBOUR

LINES_SHOWN = 12
_METADATA = ("name", "namespace", "uid", "labels", "annotations", "deletionTimestamp")
_STATUS = ("phase", "reason", "message", "conditions", "containerStatuses", "initContainerStatuses")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Recorder:
    """Follows the pool's nodes and their pods, the case's pods, and the component's pods."""

    def __init__(
        self, cluster: Cluster, component: Component, in_use: Callable[[], Collection[str]] = tuple, resource: str = ""
    ) -> None:
        self._cluster, self._cache, self._component, self._in_use = cluster, cluster.cache, component, in_use
        self._checker, self._start = Checker(registry.devices()), time.monotonic()
        self._devices = registry.devices().including(named(resource, resource)) if resource else registry.devices()
        self._nodes: dict[str, Obj] = {}
        self._recent: deque[Event] = deque(maxlen=20 * LINES_SHOWN)
        self._broken: Exception | None = None
        self.history: list[Event] = []
        self.listeners: list[Listener] = []  # they hear each change too, while the recorder listens
        self.suspended = self._checker.excuses.seconds
        self.refusal_count = 0
        self.event_count = 0  # includes the events that `history` had no room for
        self.violations: list[Violation] = []
        self.interference = ""
        """Why the outcome means nothing: GPUs that the case counted on have gone, or were taken by other work."""
        self._cache.watch(POD)
        nodes = cluster.gpu_nodes(component.pool)
        sizes = {objects.name(node): component.devices.offer(node).gpus for node in nodes}
        self._pool = {name: size for name, size in sizes.items() if cluster.usable is None or name in cluster.usable}
        self._add(Start(component.name, self._pool, cluster.limits.react / 2, resource=resource))

    def record(self, operation: Operation, outcome: Outcome, reason: str) -> None:
        self.refusal_count += outcome == "refused"
        self._add(operation, outcome, reason)

    def note(self, violation: Violation, observation: Observation | None = None) -> None:
        """Records a violation that a wait, an `assert` or the audit has found, after what it was derived from."""
        with self._cache.changed:
            if violation not in self.violations:
                self.violations.append(violation)
                if observation:
                    self._add(observation)
                self._add(violation)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            with self._cache.changed:
                for name in self._pool:
                    self._follow(name)
                spaces = [self._cluster.namespace_prefix + name for name in registry.adapters()]
                spaces.insert(0, self._component.namespace)
                for pod in [pod for space in spaces for pod in self._cache.items(POD, space)]:
                    if self._owner(pod) != "other" and objects.node_of(pod) not in self._nodes:
                        self._add(PodSeen(_pod(pod), self._owner(pod), was_there=True))
                held.enter_context(self._cache.listening(self._hear))
            yield

    @contextlib.contextmanager
    def holding(self, condition: Condition) -> Iterator[None]:
        """Makes a condition an invariant for the length of a block."""

        def judge(_: Change) -> None:
            if not self._broken and not (seen := condition.look()).holds:
                message = f"it is not true that {condition.expectation}: {seen.state}"
                self._break(condition.failure(seen, message).violation)

        with self._cache.listening(judge):
            yield
        self.abort()

    def abort(self) -> None:
        """Raises the first broken invariant, once."""
        if self.interference:
            raise NotShown(self.interference)
        with self._cache.changed:
            if self._checker.is_due(self._now()):
                self._add(Tick())
            broken, self._broken = self._broken, None
        if broken:
            raise broken

    def part_bound_gangs(self) -> list[str]:
        with self._cache.changed:
            return [gang.message for gang in self._checker.part_bound_gangs()]

    @property
    def watched_seconds(self) -> float:
        """The time from the start of the case to its clean-up."""
        return self._checker.excuses.counted_until

    def timeline(self) -> Timeline:
        return story.timeline([*self.history, Event(self._now(), Tick())], self._devices)

    def _hear(self, change: Change) -> None:
        obj, is_gone = change.obj, change.new is None
        with self._guarded(obj):
            self.interference = self._cluster.tenancy.interference(change, self._in_use()) or self.interference
        with self._guarded(obj):
            for listener in self.listeners:
                listener(change)
            if change.kind == POD and NEIGHBOUR in objects.labels(obj):
                self._neighbour_changed(change)
            elif change.kind == POD:
                self._pod_changed(obj, is_gone=is_gone)
            elif change.kind == RESOURCE_CLAIM and objects.namespace(obj).startswith(self._cluster.namespace_prefix):
                self._add(ClaimSeen(_kept(obj) | {key: obj.get(key) for key in ("spec", "status")}, is_gone))
            elif change.kind == NODE and objects.name(obj) in self._nodes:
                self._node_changed(obj, is_gone=is_gone)

    @contextlib.contextmanager
    def _guarded(self, obj: Obj) -> Iterator[None]:
        """An error must not end the watch that called us."""
        try:
            yield
        except HarnessError as error:
            self._broken = self._broken or error
        except Exception as error:
            self._broken = self._broken or HarnessError(f"cannot judge {objects.title(obj)}: {error!r}")

    def _neighbour_changed(self, change: Change) -> None:
        """There may be thousands of these pods, so the history gets only a change that breaks the rule."""
        if change.old and objects.labels(change.obj)[NEIGHBOUR] != LEAVING:
            seen = NeighbourSeen(_pod(change.old), change.new and _pod(change.new))
            for violation in seen.violations():
                self._add(seen)
                self._break(violation)

    def _pod_changed(self, pod: Obj, *, is_gone: bool) -> None:
        if UNCHECKED in objects.labels(pod):
            return
        owner, node = self._owner(pod), objects.node_of(pod)
        if owner == "case" and node and node not in self._nodes:
            self._follow(node, but=objects.uid(pod))
        if owner == "case" and not is_gone and self._checker.would_overcommit(pod):
            # Two watches keep no order between them: the cache may not yet know that the node has grown.
            now = self._cluster.api.items(NODE, fieldSelector=f"metadata.name={node}")  # the roles have no `get`
            self._node_changed(next(iter(now), self._nodes[node]))
        if owner != "other" or node in self._nodes:
            self._add(PodSeen(_pod(pod), owner, is_gone))

    def _node_changed(self, node: Obj, *, is_gone: bool = False) -> None:
        kept = _kept(node) | {"status": {"allocatable": objects.dig(node, "status", "allocatable")}}
        if is_gone or kept != self._nodes.get(objects.name(node)):
            self._nodes[objects.name(node)] = kept
            self._add(NodeSeen(kept, is_gone))

    def _follow(self, name: str, but: str = "") -> None:
        if node := self._cache.get(NODE, name):
            self._node_changed(node)
            for pod in self._cache.lookup(POD, objects.node_of, name):
                if objects.uid(pod) != but and UNCHECKED not in objects.labels(pod):
                    self._add(PodSeen(_pod(pod), self._owner(pod), was_there=True))

    def _owner(self, pod: Obj) -> Literal["case", "component", "other"]:
        is_labelled = objects.labels(pod).get(RUN) == self._cluster.run_id  # in a site's namespace
        if is_labelled or objects.namespace(pod).startswith(self._cluster.namespace_prefix):
            return "case"
        return "component" if self._component.owns(pod) else "other"

    def _add(self, what: Content, outcome: Outcome = "", reason: str = "") -> None:
        with self._cache.changed:
            event = Event(self._now(), what, outcome, reason)
            self._recent.append(event)
            self.event_count += 1
            if len(self.history) < MAX_EVENTS or isinstance(what, Violation | Observation):
                self.history.append(event)
            for violation in self._checker.feed(event):
                self._break(violation)

    def _break(self, violation: Violation) -> None:
        if not self._broken:
            lead_up = "\n".join(story.lines(self._recent)[-LINES_SHOWN:])
            self._broken = Violated(violation, f"Invariant broken: {violation.message}.\nWhat led there:\n{lead_up}")
        self.violations.append(violation)
        self._add(violation)

    def _now(self) -> float:
        return round(time.monotonic() - self._start, 3)


def _kept(obj: Obj) -> Obj:
    """Keeps only what the rules read. Commands and environments may hold other people's secrets."""
    metadata = _only(obj["metadata"], *_METADATA)
    if _LAST_APPLIED in objects.annotations(obj):
        metadata["annotations"] = {key: text for key, text in objects.annotations(obj).items() if key != _LAST_APPLIED}
    return {"kind": obj["kind"], "metadata": metadata}


def _pod(pod: Obj) -> Obj:
    spec = _only(pod["spec"], "nodeName", "resourceClaims", "resources", "overhead")
    for role in {"initContainers", "containers"} & pod["spec"].keys():
        spec[role] = [_only(container, "name", "resources", "restartPolicy") for container in pod["spec"][role]]
    return _kept(pod) | {"spec": spec, "status": _only(pod.get("status") or {}, *_STATUS)}


def _only(obj: Obj, *keys: str) -> Obj:
    return {key: obj[key] for key in keys if key in obj}
