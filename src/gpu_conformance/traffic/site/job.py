"""One of the user's jobs, submitted."""

from collections.abc import Callable, Iterator

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.queues import TOLERANCE
from gpu_conformance.errors import CannotRun
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import EVENT, NODE, Obj
from gpu_conformance.kube.waits import Condition, no_faults
from gpu_conformance.model import operations
from gpu_conformance.model.site import Manifest, SiteJob
from gpu_conformance.model.work import WORK, Queue, Submission, Work
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.site import causes
from gpu_conformance.traffic.site.applied import AppliedSite, refusal_of
from gpu_conformance.traffic.site.promise import RULE, Promise
from gpu_conformance.traffic.workload import Workload

_CONTROLLED = {"": ("Pod",), "batch": ("Job",), "apps": ("Deployment", "StatefulSet", "ReplicaSet")}
"""The kinds that a local cluster has a controller for, beside the component's own."""


class SubmittedJob:
    def __init__(self, job: SiteJob, site: AppliedSite, scheduler: Scheduler) -> None:
        self.job, self._site, self._scheduler, self._component = job, site, scheduler, site.component
        self._cluster, self._cache = scheduler.scope.cluster, scheduler.scope.cluster.cache
        self._members = [each for each in job.manifests if each.kind != "PodGroup"]
        self._name, self._size, self._rejection = self._members[0].name, 0, ""
        self._workload: Workload | None = None
        self._queues: set[str] = set()

    def submit(self) -> None:
        """The API server and the webhooks judge it as it is written. What is then created runs nothing of it."""
        __tracebackhide__ = True
        for each in self._members:
            if each.kind not in _CONTROLLED.get(each.group, ()) and each.group not in self._component.site_groups:
                raise CannotRun(f"{each} cannot be tested: a local cluster has no controller for a {each.kind}")
        for each in self.job.manifests:
            if rejection := refusal_of(self._validate, each):
                self._rejection = rejection
                return
        scope, self._size = self._scheduler.scope, sum(given.size(each.obj) for each in self._members)
        labels = scope.labels | {WORK: self._name}
        made = [given.harmless(self._site.addressed(each), self._cluster.image, labels) for each in self.job.manifests]
        if not self._size:
            raise CannotRun(f"{self.job} cannot be tested: it asks for no pod")
        work = Work(pods=self._size, gpus=0, kind="pod" if self._members[0].kind == "Pod" else "job", name=self._name)
        submission = Submission(self._name, self._scheduler.context, work, None, next(given.templates(made)))
        self._workload = self._scheduler.send(submission, made, may_be_rejected=True)
        self._rejection = self._workload.rejection

    def delete(self) -> None:
        __tracebackhide__ = True
        with self._cluster.performing(operations.Delete(self._name)):
            self._scheduler.clear()

    @property
    def workload(self) -> Workload:
        assert self._workload
        return self._workload

    @property
    def is_placed_whole(self) -> Promise:
        def fault() -> str:
            if self._rejection:
                return f"it is rejected: {self._rejection}"
            placed = len(self._placed)
            return "" if placed >= self._size else f"{placed} of its {self._size} pods are placed"

        return self._promise("is placed whole", fault)

    @property
    def keeps_its_pods(self) -> Condition:
        """The very ones that are placed now."""
        now = set(map(objects.uid, self._placed))

        def faults() -> list[str]:
            return [f"it has lost {lost}"] if (lost := len(now - set(map(objects.uid, self._placed)))) else []

        return no_faults(f"{self.job} keeps its pods", self._cache, faults).named(RULE, str(self.job))

    @property
    def is_charged(self) -> Promise:
        """To a queue, with the GPUs that its pods hold. Nothing else may run meanwhile."""

        def fault() -> str:
            submission = self.workload.submission
            self._queues = {self._component.charged_queue(self._cache, submission, pod) for pod in self._placed}
            if "" in self._queues:
                return f"it runs, and is charged to no queue: {self._component.how_to_join}"
            gpus = registry.devices().gpus
            return self._wrong_charge(
                sum(gpus(pod, self._cache.get(NODE, objects.node_of(pod))) for pod in self._placed)
            )

        return self._promise("is charged what it asks for", fault, is_stuck=lambda: "" in self._queues)

    @property
    def is_refunded(self) -> Promise:
        return self._promise("gives back what it was charged", lambda: self._wrong_charge(0), is_stuck=bool)

    @property
    def waits(self) -> Promise:
        def fault() -> str:
            if self._rejection or self._placed:
                return f"it is expected to wait, and {f'is rejected: {self._rejection}' if self._rejection else 'runs'}"
            return "" if self._refusal() else f"it is expected to wait, and {self._component.name} has not refused it"

        return self._promise("waits", fault, is_stuck=lambda: bool(self._rejection or self._placed))

    @property
    def stays_unplaced(self) -> Promise:
        return self._promise("stays unplaced", lambda: "it is expected to wait, and runs" if self._placed else "")

    @property
    def is_rejected(self) -> Promise:
        fault = "" if self._rejection else "it is expected to be rejected, and is accepted"
        return Promise("is rejected", self._cache, lambda: [(self.job, fault)] if fault else [], is_final=lambda: True)

    @property
    def _placed(self) -> list[Obj]:
        return self._workload.placed if self._workload else []

    def _validate(self, manifest: Manifest) -> None:
        self._site.validate(self._site.addressed(manifest))

    def _usage(self, queue: str) -> float:
        return self._component.reported_usage(self._cache, Queue(queue, 0, 0), self._scheduler.context) or 0

    def _wrong_charge(self, held: float) -> str:
        charged = sum(map(self._usage, self._queues))
        is_right = abs(charged - held) <= TOLERANCE * max(1, self._size)
        return "" if is_right else f"it holds {held:g} GPUs, and queue {', '.join(self._queues)} is charged {charged:g}"

    def _refusal(self) -> str:
        return self._workload.refusal if self._workload and len(self._placed) < self._size else ""

    def _promise(self, what: str, fault: Callable[[], str], is_stuck: Callable[[], bool] | None = None) -> Promise:
        return Promise(
            what,
            self._cache,
            lambda: [(self.job, found)] if (found := fault()) else [],
            is_stuck=is_stuck or (lambda: bool(self._refusal())),
            is_final=lambda: bool(self._rejection),
            explain=lambda _: list(self._causes()),
        )

    def _causes(self) -> Iterator[str]:
        first, pool = self._members[0], self._scheduler.pool
        if self._placed and len(self._placed) >= self._size:
            return
        yield from causes.of_name(self._component.named_queue(first.obj), self._site.plan, first.namespace)
        if not self._workload or self._rejection:
            return
        waiting = [pod for pod in self._workload.pods if not objects.node_of(pod)]
        yield from causes.of_pod((waiting or [self._workload.submission.template])[0], [*map(pool.node, pool.nodes)])
        if refusal := self._refusal():
            yield f"{self._component.name} says: {refusal}"
            return
        if objects.dig(first.obj, "spec", "suspend") and not self._component.records(
            self._cache, self._workload.submission
        ):
            yield f"it is suspended, and {self._component.name} does not manage it: {self._component.how_to_join}"
        if self._placed and not waiting:
            yield "its other pods were not made, as after a partial admission"
        warnings = self._cluster.api.items(EVENT, first.namespace, fieldSelector="type=Warning")
        own = [each for each in warnings if each["involvedObject"].get("name", "").startswith(self._name)]
        yield from (f"{each.get('reason')}: {each.get('message')}" for each in own[-1:])
