"""What an episode has made and done so far, and the waits that all its steps share."""

import contextlib
import time
from collections.abc import Callable, Iterable

from gpu_conformance.explore.tracking import Tracked
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import Obj, kind_of
from gpu_conformance.kube.scope import end_pod
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model import operations
from gpu_conformance.model.violations import Observation, Violated
from gpu_conformance.model.work import Queue
from gpu_conformance.traffic.topology import Topology
from gpu_conformance.traffic.volumes import Volumes


class State:
    def __init__(self, run: CaseRun, expected: str = "") -> None:
        """The rule that is `expected` to break gets only a short time to come right."""
        self.run, self.cluster, self.pool, self._expected = run, run.cluster, run.pool, expected
        self.scheduler = run.scheduler()
        self.component, self.scope = self.scheduler.component, self.scheduler.scope
        self.queues: dict[str, Queue] = {}
        self.works: dict[str, Tracked] = {}
        self.deleted: list[Tracked] = []
        """Since the last rest."""
        self.topology: Topology | None = None
        self.volumes: Volumes | None = None
        self.repairs: dict[str, Callable[[], object]] = {}
        """What heals each fault that lasts until the next rest."""
        self.failing: set[str] = set()
        """The nodes on which allocations fail. That ends at the next wait, or a StatefulSet would never rest."""
        self.unbounded: set[str] = set()
        """The queues that may rightly hold more than their limit, by name."""
        self.extended: set[str] = set()
        """Those with a further flavor, which an edit would remove, by symbol."""
        self.was_disturbed = False
        """Since the last rest, a node or a queue has changed, which may be a cause for an eviction."""
        self.nodes_have_changed = False
        self.bound_before: set[str] = set()
        """The pods that were there when a card last changed, by uid."""
        self.recovered_at = 0.0
        """Until then, the component may be out of touch."""
        self.timer_ends_at = 0.0
        """Until then, it may be waiting for a lease, or for a helper pod that has failed."""

    @property
    def live(self) -> list[Tracked]:
        return [each for each in self.works.values() if not each.is_deleted]

    @property
    def open_nodes(self) -> list[Obj]:
        """Those that take new pods."""
        nodes = [node for node in map(self.pool.node, self.pool.nodes) if not node["spec"].get("unschedulable")]
        return [node for node in nodes if not objects.untolerated(node, self.cluster.tolerations)]

    def patience(self, rule: str, seconds: float) -> float:
        own = min(seconds, self.cluster.limits.known_defect / 2) if rule == self._expected else seconds
        return own + max(0, self.timer_ends_at - time.monotonic())

    def note(self, operation: operations.Operation) -> None:
        """For the checker."""
        with self.cluster.performing(operation):
            pass

    def excuse(self, rule: str, reason: str, subject: str = "") -> None:
        self.note(operations.Excuse(rule, subject, reason))

    def delete(self, tracked: Tracked) -> None:
        tracked.touch()
        tracked.is_deleted = True
        self.deleted.append(tracked)
        tracked.workload.delete(wait=False)

    def heal(self) -> None:
        while self.repairs:
            self.repairs.pop(next(iter(self.repairs)))()

    def note_bound_pods(self) -> None:
        """With those whose binding waits for a volume."""
        waiting = [pod for each in self.live if each.claims for pod in each.workload.pods]
        self.bound_before = set(map(objects.uid, [*filter(objects.node_of, self.scope.pods()), *waiting]))

    def end_lingering(self) -> None:
        for pod in filter(objects.is_deleting, self.scope.pods()):
            with contextlib.suppress(ApiError):
                end_pod(self.cluster.api, pod)

    def present(self, made: list[Obj]) -> list[str]:
        api = self.cluster.api
        return [
            objects.title(each) for each in made if api.get(kind_of(each), objects.name(each), objects.namespace(each))
        ]

    def await_absence(self, left: Callable[[], list[str]]) -> None:

        def still_left() -> list[str]:
            self.end_lingering()
            return left()

        gone = no_errors("what was deleted has gone", self.cluster.cache, still_left, polls=True)
        eventually(gone.named("is_gone"), self.patience("is_gone", self.cluster.limits.react))

    def settle(self, observe: Callable[[], Iterable[Observation]] | None = None, *, briefly: bool = False) -> None:
        """Until the pods have stood still for a moment. With `observe`, also until no rule is broken."""
        if self.failing:
            self._mend_allocations()
        limits, seen, since, nudged = self.cluster.limits, object(), 0.0, 0.0

        def unsettled() -> list[str]:
            nonlocal seen, since, nudged
            if observe:
                self.end_lingering()
            with self.cluster.cache.changed:
                pods = self.scope.pods()
                now = {(objects.uid(p), objects.node_of(p), objects.phase(p), objects.is_deleting(p)) for p in pods}
                seen, since = now, since if now == seen else time.monotonic()
                if (still := time.monotonic() - max(since, self.recovered_at)) < limits.hold * (
                    0.2 if briefly else 0.45
                ):
                    return ["its pods keep changing"]
                found = [(broken, state) for state in (observe() if observe else ()) for broken in state.violations()]
            if found and nudged != since:  # a missed wake-up has a check of its own
                nudged = since
                self.component.trigger_requeue(self.scope)
            for violation, observation in found:
                if still > self.patience(violation.rule, limits.react / 2):
                    raise Violated(violation, observation=observation)
            return [violation.message for violation, _ in found]

        at_rest = no_errors("the episode comes to rest", self.cluster.cache, unsettled, polls=True)
        eventually(at_rest.named("restless"), limits.timer)

    def _mend_allocations(self) -> None:
        time.sleep(self.cluster.limits.hold / 2)  # for the last work to meet them
        while self.failing:
            self.pool.alter(self.failing.pop(), allocation_fails=False)
        if any(each.workload.work.is_shared for each in self.live):  # KAI's binder waits 40 s for a reservation pod
            self.timer_ends_at = time.monotonic() + self.cluster.limits.timer / 2
        self.settle()
        for each in [each for each in self.live if "Failed" in map(objects.phase, each.workload.pods)]:
            each.touch()
        self.note_bound_pods()
