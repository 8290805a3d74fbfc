"""Takes an episode's steps on a cluster, through the same code as a check would."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from gpu_conformance.adapter.queues import Admission
from gpu_conformance.errors import CannotRun
from gpu_conformance.explore import episode as steps
from gpu_conformance.explore.episode import Episode, Layout, OnNode, OnQueue, OnWork, Step, Submit
from gpu_conformance.explore.rest import NodeAtRest, Rest
from gpu_conformance.explore.tracking import Tracked
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import Obj, kind_of
from gpu_conformance.kube.scope import end_pod, is_rejection
from gpu_conformance.kube.waits import eventually, no_faults
from gpu_conformance.model import operations
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.model.work import Priority, Queue
from gpu_conformance.workloads.topology import Topology

CARD_MEMORY = 10000


class World:
    def __init__(self, run: CaseRun) -> None:
        self._run, self._cluster, self._pool = run, run.cluster, run.pool
        self._scheduler = run.scheduler()
        self._component = self._scheduler.component
        self._queues: dict[str, Queue] = {}
        self._works: dict[str, Tracked] = {}
        self._deleted: list[Tracked] = []
        self._topology: Topology | None = None
        self._was_disturbed = False
        """Since the last rest, a node or a limit has changed, which may be a cause for an eviction."""
        self.taken: list[Step] = []
        self.created: list[Obj] = []

    def play(self, episode: Episode) -> None:
        __tracebackhide__ = True
        self._lay_out(episode.layout)
        for step in episode.steps:
            self.taken.append(step)
            if not self._take(step):
                self.taken.pop()
        self._rest()

    def _lay_out(self, layout: Layout) -> None:
        __tracebackhide__ = True
        is_shared = Feature.SHARING in self._run.check.features
        self._pool.reshape(*layout.cards, **{"memory": CARD_MEMORY} if is_shared else {})
        for at, node in enumerate(self._pool.nodes):
            self._pool.label(node, {steps.ZONE: f"z{at % 2}"})
        if layout.racks:
            self._topology = Topology(self._scheduler)
            for node, rack in zip(self._pool.nodes, layout.racks, strict=True):
                self._topology.move(node, rack)
        levels = (Topology.block, Topology.rack) if layout.racks else ()
        for plan in layout.queues:
            options = {
                "parent": self._queues.get(plan.parent),
                "is_parent": plan not in layout.leaves,
                "levels": levels,
            }
            self._queues[plan.name] = self._scheduler.queue(plan.quota, plan.limit, create=True, **options)
        self.created += self._scheduler.scope.created
        if isinstance(self._component, Admission):
            self._excuse("whole-gang", "it admits by quota, and does not bind pods together")

    def _take(self, step: Step) -> bool:
        """Whether it applied. A webhook may refuse a change."""
        __tracebackhide__ = True
        try:
            match step:
                case Submit():
                    return self._submit(step)
                case OnWork() if step.name in self._works:
                    return not self._works[step.name].is_deleted and self._on_work(step, self._works[step.name])
                case OnNode() if step.node < len(self._pool.nodes):
                    return self._on_node(step, self._pool.nodes[step.node])
                case OnQueue() if step.name in self._queues:
                    return self._on_queue(step, self._queues[step.name])
        except CannotRun:
            return False
        except ApiError as error:
            if not is_rejection(error) or "calling webhook" in error.message:
                raise
            return False
        actions: dict[Step, Callable[[], None]] = {
            steps.SETTLE: self._settle,
            steps.REST: self._rest,
            steps.RESTART: self._run.restart,
        }
        if is_known := isinstance(step, steps.OnCluster):
            actions[step]()
        return is_known

    def _submit(self, step: Submit) -> bool:
        __tracebackhide__ = True
        scheduler, earlier = self._scheduler, self._works.get(step.name)
        if (earlier and not earlier.is_deleted) or (self._queues and step.queue not in self._queues):
            return False
        nodes = tuple(node for at, node in enumerate(self._pool.nodes) if at in step.nodes)
        priority = (step.work.priority or Priority.LOW) if self._component.has(Feature.PREEMPTION) else None
        work = replace(step.work, queue=self._queues.get(step.queue), nodes=nodes, priority=priority)
        submission = scheduler.prepare(work, f"{scheduler.scope.prefix}-{step.name}")
        manifests = scheduler.manifests(submission)
        if earlier:
            self._remove_remains(earlier)
        known = len(scheduler.scope.created)
        tracked = self._works[step.name] = Tracked(
            scheduler.send(submission, manifests, may_be_rejected=True), step.queue
        )
        self.created += scheduler.scope.created[known:]
        if tracked.workload.rejection:
            self._delete(tracked)
        return True

    def _on_work(self, step: OnWork, tracked: Tracked) -> bool:
        __tracebackhide__ = True
        workload, running = tracked.workload, tracked.workload.running
        if step.action == "delete":
            self._delete(tracked)
        elif step.action == "scale":
            before, tracked.is_touched = workload.work, True
            tracked.largest = max(tracked.largest, before.pods, step.number)
            try:
                workload.scale(step.number)
            except ApiError:
                workload.work = before
                raise
        elif step.action in ("suspend", "resume"):
            if tracked.is_suspended == (step.action == "suspend") or not self._can_be_suspended(tracked):
                return False
            tracked.touch()
            workload.resume() if tracked.is_suspended else workload.suspend()
            tracked.is_suspended = not tracked.is_suspended
        elif not running or (tracked.has_lost_pods and workload.work.kind in ("job", "native")):
            return False  # each failure doubles the Job controller's delay
        else:
            tracked.touch()
            if step.action == "lose a pod of":
                workload.lose_a_pod(wait=False)
            elif workload.work.ends_on_request:
                workload.end(running[0], int(step.action == "fail a pod of"))
        return True

    def _on_node(self, step: OnNode, node: str) -> bool:
        __tracebackhide__ = True
        pool, self._was_disturbed = self._pool, True
        if step.action in ("cordon", "uncordon"):
            pool.cordon(node, step.action == "cordon")
        elif step.action in ("taint", "untaint"):
            pool.taint(node, "NoSchedule" if step.action == "taint" else None)
        elif step.action == "relabel":
            pool.label(node, {steps.ZONE: f"z{step.number}"})
        elif step.action == "move" and self._topology:
            self._excuse("one-domain", "a node has moved to another rack")
            self._topology.move(node, f"r{step.number}")
        elif step.action != "move":
            self._settle()  # a binding that is under way when a card goes is nobody's fault
            if step.action == "resize":
                pool.alter(node, cards=step.number)
            else:
                pool.alter(node, unhealthy=min(step.number, len(pool.hardware(node).cards)))
            pool.await_schedulers()
        return step.action != "move" or bool(self._topology)

    def _on_queue(self, step: OnQueue, queue: Queue) -> bool:
        __tracebackhide__ = True
        scheduler, exists = self._scheduler, queue.name in self._scheduler.queues
        if exists == (step.action == "create"):
            return False
        if step.action == "create":
            scheduler.create_queue(queue)
        elif step.action == "delete":
            return self._delete_queue(step.name, queue)
        elif step.number >= queue.quota:
            if step.number < queue.limit:
                self._excuse("queue-limit", "work that was admitted earlier may still be bound", queue.name)
            self._queues[step.name], self._was_disturbed = scheduler.edit_queue(queue, limit=step.number), True
        return True

    def _delete_queue(self, symbol: str, queue: Queue) -> bool:
        """Only one that has never had work: components differ on what becomes of that."""
        __tracebackhide__ = True
        if any(each.queue == symbol for each in [*self._works.values(), *self._deleted]):
            return False
        own = [each for each in self._scheduler.scope.created if objects.name(each) == queue.name]
        if self._scheduler.delete_queue(queue):
            self._scheduler.queues[queue.name] = queue
            return False
        self._await_absence(own)
        self._pool.await_schedulers()
        self._was_disturbed = True
        return True

    def _delete(self, tracked: Tracked) -> None:
        tracked.touch()
        tracked.is_deleted = True
        self._deleted.append(tracked)
        tracked.workload.delete(wait=False)

    def _remove_remains(self, tracked: Tracked) -> None:
        """So that its name is free."""
        __tracebackhide__ = True
        workload, scope = tracked.workload, self._scheduler.scope

        def left() -> list[str]:
            self._end_lingering()
            return list(map(objects.title, workload.pods))

        eventually(
            no_faults(f"{workload} has gone", self._cluster.cache, left, polls=True).named("is_gone", workload.name)
        )
        for obj in [each for each in scope.created if f"{objects.name(each)}-".startswith(f"{workload.name}-")]:
            scope.delete(obj)
        self._await_absence(workload.objects)
        self._scheduler.workloads.remove(workload)
        tracked.workload = workload.retired()

    def _await_absence(self, gone: list[Obj]) -> None:
        __tracebackhide__ = True
        api = self._cluster.api

        def left() -> list[str]:
            return [
                objects.title(each)
                for each in gone
                if api.get(kind_of(each), objects.name(each), objects.namespace(each))
            ]

        eventually(no_faults("what was deleted has gone", self._cluster.cache, left, polls=True).named("is_gone"))

    def _can_be_suspended(self, tracked: Tracked) -> bool:
        workload = tracked.workload
        has_record = self._component.records(self._cluster.cache, workload.submission)
        return workload.work.kind == "job" and bool(has_record or not isinstance(self._component, Admission))

    def _excuse(self, rule: str, reason: str, subject: str = "") -> None:
        with self._cluster.performing(operations.Excuse(rule, subject, reason)):
            pass

    def _settle(self) -> None:
        """Until the pods have stood still for a moment."""
        __tracebackhide__ = True
        self._await(list, is_healing=False)

    def _rest(self) -> None:
        __tracebackhide__ = True
        self._pool.await_schedulers()
        self._component.trigger_requeue(self._scheduler.scope)
        self._await(lambda: list(self._snapshot().violations()), is_healing=True)
        eventually(no_faults("no gang is left part-bound", self._cluster.cache, self._run.recorder.part_bound_gangs))
        if broken := [each for each in self._works.values() if each.is_broken_gang and not each.is_deleted]:
            for each in broken:
                self._delete(each)
            return self._rest()
        if not any(each.has_lost_pods and each.workload.work.kind in ("job", "native") for each in self._live):
            eventually(self._scheduler.reports_true_usage, self._cluster.limits.usage)  # or a replacement may be due
        with self._cluster.performing(operations.AtRest()):
            self._deleted, self._was_disturbed = [], False
            for each in self._works.values():
                each.rest()
        return None

    @property
    def _live(self) -> list[Tracked]:
        return [each for each in self._works.values() if not each.is_deleted]

    def _await(self, violations: Callable[[], list[Violation]], *, is_healing: bool) -> None:
        __tracebackhide__ = True
        limits, seen, since = self._cluster.limits, object(), 0.0
        found: list[Violation] = []

        def unsettled() -> list[str]:
            nonlocal seen, since, found
            if is_healing:
                self._end_lingering()
            with self._cluster.cache.changed:
                pods = self._scheduler.scope.pods()
                now = {(objects.uid(p), objects.node_of(p), objects.phase(p), objects.is_deleting(p)) for p in pods}
                seen, since = now, since if now == seen else time.monotonic()
                found = violations()
            if (still := time.monotonic() - since) > limits.react / 2 and found:
                raise Violated(found[0])
            return [each.message for each in found] or ["its pods keep changing"] * (still < limits.hold / 2)

        at_rest = no_faults("the episode comes to rest", self._cluster.cache, unsettled, polls=True)
        eventually(at_rest.named("restless"), limits.timer)

    def _end_lingering(self) -> None:
        for pod in filter(objects.is_deleting, self._scheduler.scope.pods()):
            with contextlib.suppress(ApiError):
                end_pod(self._cluster.api, pod)

    def _snapshot(self) -> Rest:
        component, pool, existing = self._component, self._pool, self._scheduler.queues
        nodes = {name: pool.node(name) for name in pool.nodes}
        usable = [
            n
            for n in nodes.values()
            if not n["spec"].get("unschedulable") and not objects.untolerated(n, self._cluster.tolerations)
        ]
        works = []
        for each in {id(each): each for each in [*self._works.values(), *self._deleted]}.values():
            queue, workload = self._queues.get(each.queue), each.workload
            own = [node for node in usable if objects.name(node) in (workload.work.nodes or nodes)]
            is_admitted = isinstance(component, Admission) and component.is_admitted(
                self._cluster.cache, workload.submission
            )
            can_wait = all(each.name in existing for each in self._queues.values() if queue)
            if not each.is_deleted or each in self._deleted:
                works.append(each.at_rest(queue, own, is_admitted=is_admitted, can_wait=can_wait))
        moves_pods = "action consolidation" in component.config.features
        return Rest(
            {
                name: NodeAtRest(pool.size(name), objects.labels(node).get(Topology.rack, ""))
                for name, node in nodes.items()
            },
            [replace(each, evicted=()) for each in works] if self._was_disturbed and self._queues else works,
            list(self._queues.values()),
            isinstance(component, Admission),
            component.has(Feature.RECLAIM),
            moves_pods,
        )
