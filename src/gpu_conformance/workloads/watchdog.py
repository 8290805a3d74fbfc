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
from gpu_conformance.invariants.tally import QueueTally
from gpu_conformance.limits import limits
from gpu_conformance.report.model import Hold, Mark, Timeline
from gpu_conformance.workloads.scheduler import Scheduler
from gpu_conformance.workloads.workload import Workload, workload_name

EVENTS_SHOWN = 12


class Watchdog:
    """An event costs work in proportion to the pods of one node or one workload, never to those of the cluster."""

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
        self._workloads: dict[str, Workload] = {}
        self._indexed: tuple[Scheduler | None, int] = (None, 0)
        self._tally = QueueTally()
        self._unsettled: set[str] = set()
        """The workloads that were part-bound when last judged, or whose pods have changed since."""
        self._part_bound_since: dict[str, float] = {}
        self._broken: Exception | None = None
        self.history: list[str] = []
        self.expects_restarts = False
        self.interference = ""
        """Set once someone else's pod takes GPUs that the case counted on: then no outcome means anything."""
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
            elif change.kind == NODE:  # what a share amounts to depends on the node's cards
                for pod in self._cache.lookup(POD, objects.node_of, objects.name(change.obj)):
                    self._charge(pod, change.new)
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
        with self._cache.changed:
            changed = filter(None, map(self._workload, sorted(self._unsettled)))
            gangs = [each for each in changed if each.work.gang and not each.is_disturbed]
            faults = {
                gang.name: fault for gang in gangs for fault in rules.part_bound(gang.name, gang.work.pods, gang.pods)
            }
            self._unsettled = set(faults)
            return faults

    def _workload(self, name: str) -> Workload | None:
        """A scheduler's list of workloads only grows, so each is indexed once."""
        if not (scheduler := self._scheduler()):
            return None
        known = self._indexed[1] if self._indexed[0] is scheduler else 0
        new = scheduler.workloads[known:]
        self._workloads.update({each.name: each for each in new})
        self._indexed = (scheduler, known + len(new))
        return self._workloads.get(name)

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
        if is_ours:
            self._unsettled.add(workload_name(pod))
            self._charge(pod, node if change.new else None)
        if change.new is None or not is_ours:
            return []
        faults = rules.misplaced(pod)
        if change.old is None:
            faults += self._churn(pod)
        # Only a binding can over-commit: a node that loses a card keeps the pods that it has.
        if node and objects.occupies_node(pod) and not (change.old and objects.node_of(change.old)):
            neighbours = self._cache.lookup(POD, objects.node_of, objects.name(node))
            if objects.pod_request(pod) and rules.overcommitted_node(node, neighbours):
                # Two watches keep no order between them: the cache may not yet know that the node has grown.
                faults += rules.overcommitted_node(self._cluster.api.get(NODE, objects.name(node)) or node, neighbours)
            faults += rules.overcommitted_cards(node, neighbours, self._component.shares)
            faults += self._over_limits(pod)
        return faults

    def _churn(self, pod: Obj) -> list[str]:
        name = workload_name(pod)
        self._made[name] += 1
        if not (own := self._workload(name)):
            return []
        return rules.churning(name, max(own.work.pods, own.submission.work.pods), self._made[name])

    def _queues_of(self, pod: Obj) -> set[str]:
        own = self._workload(workload_name(pod))
        home = own.submission.queue if own else None
        return {each.name for each in home.lineage} if home else set()

    def _charge(self, pod: Obj, node: Obj | None) -> None:
        """Without a node, the pod holds nothing."""
        if queues := self._queues_of(pod):
            has_left = objects.is_finished(pod) or objects.is_deleting(pod)
            gpus = self._component.gpus_held(pod, node) if node and not has_left else 0
            self._tally.charge(objects.name(pod), queues, gpus)

    def _over_limits(self, newcomer: Obj) -> list[str]:
        scheduler = self._scheduler()
        queues = map(scheduler.queues.get, sorted(self._queues_of(newcomer))) if scheduler else ()
        name = objects.name(newcomer)
        return [
            fault
            for queue in filter(None, queues)
            for fault in self._tally.over_limit(queue.name, queue.limit * max(1, len(queue.flavors)), name)
        ]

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
