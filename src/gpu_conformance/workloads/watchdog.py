"""Applies the invariants to every event of a case, and keeps the history that a failure shows."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Literal

from gpu_conformance.cluster import describe, objects
from gpu_conformance.cluster.cache import Change
from gpu_conformance.cluster.handle import Cluster
from gpu_conformance.cluster.kinds import NODE, POD, Obj
from gpu_conformance.cluster.neighbours import is_neighbour
from gpu_conformance.cluster.waits import Condition
from gpu_conformance.components.base import Component
from gpu_conformance.errors import CannotRun, HarnessError, Violation
from gpu_conformance.invariants import rules
from gpu_conformance.limits import limits
from gpu_conformance.report.model import Hold, Mark, Timeline
from gpu_conformance.workloads.scheduler import Scheduler
from gpu_conformance.workloads.work import WORK

EVENTS_SHOWN = 12


class Watchdog:
    def __init__(
        self,
        cluster: Cluster,
        component: Component,
        scheduler: Callable[[], Scheduler | None],
        counted_on: Callable[[], Collection[str]],
    ) -> None:
        self._cache, self._component, self._scheduler = cluster.cache, component, scheduler
        self._cluster, self._counted_on = cluster, counted_on
        self._ours = f"gpu-conformance-{cluster.run_id}-"
        self._nodes = {
            objects.name(node): component.cards(node)
            for node in cluster.gpu_nodes(component.pool)
            if cluster.usable is None or objects.name(node) in cluster.usable
        }
        self._start = time.monotonic()
        self._holds: dict[str, Hold] = {}
        self._marks: list[Mark] = []
        self._made: Counter[str] = Counter()
        self._part_bound_since: dict[str, float] = {}
        self._broken: Exception | None = None
        self.history: list[str] = []
        self.expects_restarts = False
        self.interference = ""
        """Set once someone else's pod takes GPUs that the case counted on: then neither a pass nor a failure means anything."""
        self._cache.watch(POD)
        self._cache.watch(NODE)

    def mark(self, kind: Literal["step", "fault", "violation"], text: str) -> None:
        self._marks.append(Mark(self._now(), kind, text))
        self.history.append(f"{self._now():6.2f} s  {kind}: {text}")

    @contextlib.contextmanager
    def holding(self, condition: Condition) -> Iterator[None]:
        """Makes a condition an invariant for the length of a block."""

        def judge(_: Change) -> None:
            if not (seen := condition.look()).holds:
                self._break([f"it is not so that {condition.expectation}: {seen.state}"])

        with self._cache.listening(judge):
            yield
        self.abort()

    def timeline(self) -> Timeline:
        return Timeline(self._now(), self._nodes, tuple(self._holds.values()), tuple(self._marks))

    def hear(self, change: Change) -> None:
        try:
            if change.kind == POD:
                self._break(self._pod_changed(change))
        except Exception as error:  # it must not end the watch that called us
            self._broken = self._broken or HarnessError(f"cannot judge {objects.title(change.obj)}: {error!r}")

    def abort(self) -> None:
        """Raises the first broken invariant, once."""
        __tracebackhide__ = True
        if self.interference:
            raise CannotRun(self.interference)
        with self._cache.changed:
            now, gangs = self._now(), self.part_bound_gangs()
            self._part_bound_since = {name: self._part_bound_since.get(name, now) for name in gangs}
            self._break(
                [gangs[name] for name, since in self._part_bound_since.items() if now - since > limits().react / 2]
            )
            broken, self._broken = self._broken, None
        if broken:
            raise broken

    def part_bound_gangs(self) -> dict[str, str]:
        scheduler = self._scheduler()
        gangs = [
            each for each in (scheduler.workloads if scheduler else ()) if each.work.gang and not each.is_disturbed
        ]
        return {gang.name: fault for gang in gangs for fault in rules.part_bound(gang.name, gang.work.pods, gang.pods)}

    def _now(self) -> float:
        return round(time.monotonic() - self._start, 3)

    def _break(self, faults: list[str]) -> None:
        if faults and not self._broken:
            events = "\n".join(self.history[-EVENTS_SHOWN:])
            self._broken = Violation(f"Invariant broken: {'; '.join(faults)}.\nWhat led there:\n{events}")
            self.mark("violation", faults[0])

    def _pod_changed(self, change: Change) -> list[str]:
        pod = change.obj
        if (
            self._cluster.is_shared
            and objects.node_of(pod) in self._counted_on()
            and is_neighbour(pod, self._cluster.run_id)
        ):
            self.interference = f"{objects.title(pod)}, which is not ours, took GPUs of node {objects.node_of(pod)}"
        if self._component.owns(pod):
            return rules.restarted(change.old, pod) if change.old and not self.expects_restarts else []
        is_ours = objects.namespace(pod).startswith(self._ours)
        node = self._cache.get(NODE, objects.node_of(pod))
        if is_ours or objects.node_of(pod) in self._nodes:
            self._record(change, node)
        if change.new is None or not is_ours:
            return []
        faults = rules.misplaced(pod)
        if change.old is None:
            faults += self._churn(pod)
        # Only a binding can over-commit: a node that loses a card keeps the pods that it has.
        if node and objects.occupies_node(pod) and not (change.old and objects.node_of(change.old)):
            neighbours = [other for other in self._cache.items(POD) if objects.node_of(other) == objects.name(node)]
            faults += rules.overcommitted_node(node, neighbours) if objects.pod_request(pod) else []
            faults += rules.overcommitted_cards(node, neighbours, self._component.shares)
            faults += self._over_limits(pod)
        return faults

    def _churn(self, pod: Obj) -> list[str]:
        scheduler, name = self._scheduler(), objects.labels(pod).get(WORK, "")
        self._made[name] += 1
        own = [each for each in (scheduler.workloads if scheduler else ()) if each.name == name]
        return [
            fault
            for each in own
            for fault in rules.churning(name, max(each.work.pods, each.submission.work.pods), self._made[name])
        ]

    def _over_limits(self, newcomer: Obj) -> list[str]:
        if not (scheduler := self._scheduler()):
            return []
        ledger, faults = scheduler.ledger(), []
        for queue in ledger.queues:
            held = {
                objects.name(pod): self._component.gpus_held(pod, ledger.nodes[objects.node_of(pod)])
                for pod, home in ledger.pods
                if home and queue.name in [each.name for each in home.lineage]
                if objects.node_of(pod) in ledger.nodes
                and not objects.is_finished(pod)
                and not objects.is_deleting(pod)
            }
            if held.get(objects.name(newcomer)):
                faults += rules.over_limit(queue.name, queue.limit * max(1, len(queue.flavors)), held)
        return faults

    def _record(self, change: Change, node: Obj | None) -> None:
        pod, uid, now = change.obj, objects.uid(change.obj), self._now()
        line = describe.pod_line(pod) if change.new else f"pod {objects.name(pod)} is gone"
        if not change.new or not change.old or line != describe.pod_line(change.old):
            self.history.append(f"{now:6.2f} s  {line[:300]}")
        hold = self._holds.get(uid)
        if hold is None and change.new and node and objects.occupies_node(pod):
            if gpus := self._component.gpus_held(pod, node):
                self._holds[uid] = Hold(objects.name(pod), objects.name(node), gpus, now)
        elif hold and hold.end is None:
            if change.new is None or objects.is_finished(pod):
                self._holds[uid] = replace(hold, end=now)
            elif objects.is_deleting(pod) and hold.terminating is None:
                self._holds[uid] = replace(hold, terminating=now)
