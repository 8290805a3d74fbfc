"""One of the user's jobs, submitted."""

import itertools
import json
from collections.abc import Callable, Iterator

from gpu_conformance.adapter import registry
from gpu_conformance.devices.reader import A_CLAIM
from gpu_conformance.errors import CannotRun
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import EVENT, NODE, POD, Obj
from gpu_conformance.kube.waits import Condition, no_errors
from gpu_conformance.model import operations
from gpu_conformance.model.site import SiteJob
from gpu_conformance.model.work import WORK, Queue, Submission, Work
from gpu_conformance.repository import files
from gpu_conformance.rules.site import Expectation, SiteChargeSeen, SiteJobSeen, SiteSeen
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.site import causes, references
from gpu_conformance.traffic.site.applied import AppliedSite, refusal_of
from gpu_conformance.traffic.site.promise import Promise
from gpu_conformance.traffic.workload import Workload


class SubmittedJob:
    def __init__(self, job: SiteJob, site: AppliedSite, scheduler: Scheduler) -> None:
        self.job, self._site, self._scheduler, self._component = job, site, scheduler, site.component
        self._cluster, self._cache = scheduler.scope.cluster, scheduler.scope.cluster.cache
        self._members = [item for item in job.manifests if item.kind != "PodGroup"]
        self._name, self._size, self._rejection = self._members[0].name, 0, ""
        self._missing: tuple[str, ...] = ()
        self._workload: Workload | None = None
        self._queues: set[str] = set()
        self._templates: list[Obj] = []
        self._submit()

    def _submit(self) -> None:
        """Validates the job as it is written, and then creates a copy that runs none of its code."""
        if self.job.obstacle:
            raise CannotRun(f"{self.job} cannot be tested: {self.job.obstacle}")
        api, scope = self._cluster.api, self._scheduler.scope
        sent = self.job.stand_ins or self.job.manifests
        if self.job.stand_ins:
            sent = (*(item for item in self.job.manifests if item not in self._members), *sent)
        self._rejection = next(filter(None, (refusal_of(self._site.validate, item) for item in sent)), "")
        self._missing = tuple(
            dict.fromkeys(text for item in self._members for text in references.missing(api, self._component, item))
        )
        if self._rejection or self._missing:
            return
        made = [self._site.addressed(item) for item in sent]
        for controller in [kind() for kind in registry.controllers().values() if kind.runs(made[-1])]:
            made = [*made[:-1], *controller.with_templates(api, made[-1])]
        self._size = given.size(made)
        if not self._size:
            raise CannotRun(f"{self.job} cannot be tested: it asks for no pod")
        self._missing = self._absent_devices(made)
        if self._missing:
            return
        made = [given.harmless(obj, self._cluster.image, scope.labels | {WORK: self._name}) for obj in made]
        work = Work(pods=self._size, gpus=0, kind="pod" if self._members[0].kind == "Pod" else "job", name=self._name)
        self._templates = list(given.templates(made))
        submission = Submission(self._name, self._scheduler.admin.context, work, None, self._templates[0])
        self._workload = self._scheduler.submitter.send(submission, made, may_be_rejected=True)
        self._rejection = self._workload.rejection

    def _absent_devices(self, made: list[Obj]) -> tuple[str, ...]:
        """The rules cannot count a pod with an unknown device, so such a job is not created."""
        pods = [POD.new(self._name) | template for template in given.templates(made)]
        unknown = sorted({name for pod in pods for name in registry.devices().unknown(pod)})
        nodes = self._cluster.gpu_nodes()
        absent = tuple(filter(None, (causes.of_resource(name, nodes) for name in unknown if name != A_CLAIM)))
        if unknown and not absent:
            raise CannotRun(f"{self.job} cannot be tested: it asks for {unknown[0]}, which the suite cannot count")
        return absent

    @property
    def workload(self) -> Workload:
        """Fails the case if the job was not accepted."""
        if not self._workload or self._rejection:
            self.is_placed_whole.require()
        assert self._workload
        return self._workload

    def delete(self) -> None:
        with self._cluster.performing(operations.Delete(self._name)):
            self._scheduler.submitter.clear()

    @property
    def is_placed_whole(self) -> Promise:
        return self._promise("is placed whole", lambda: self._observe("run"))

    @property
    def keeps_its_pods(self) -> Condition:
        now = set(map(objects.uid, self._placed))

        def errors() -> list[str]:
            return [f"it has lost {lost}"] if (lost := len(now - set(map(objects.uid, self._placed)))) else []

        return no_errors(f"{self.job} keeps its pods", self._cache, errors).named("site", str(self.job))

    @property
    def is_charged(self) -> Promise:
        """A queue is charged for the GPUs that its pods hold. Nothing else may run meanwhile."""

        def observe() -> SiteChargeSeen:
            assert self._workload
            submission, gpus = self._workload.submission, registry.devices().gpus
            self._queues = {self._component.charged_queue(self._cache, submission, pod) for pod in self._placed}
            held = sum(gpus(pod, self._cache.get(NODE, objects.node_of(pod))) for pod in self._placed)
            # A job may stay outside the queues if the site has none, or if it names none and holds no GPU.
            if not self._component.named_queue(self._members[0].obj) and not (held and self._site.plan.queues):
                self._queues.discard("")
            return self._charge(held if self._queues else 0)

        return self._promise("is charged what it asks for", observe, is_stuck=lambda: "" in self._queues)

    @property
    def is_refunded(self) -> Promise:
        return self._promise("gives back what it was charged", lambda: self._charge(0), is_stuck=bool)

    @property
    def waits(self) -> Promise:
        return self._promise("waits", lambda: self._observe("wait"), lambda: bool(self._rejection or self._placed))

    @property
    def stays_unplaced(self) -> Promise:
        return self._promise("stays unplaced", lambda: self._observe("stay unplaced"))

    @property
    def is_rejected(self) -> Promise:
        return Promise("is rejected", self._cache, lambda: self._observe("reject"), is_final=lambda: True)

    @property
    def _placed(self) -> list[Obj]:
        return self._workload.view.placed if self._workload else []

    def _observe(self, expected: Expectation) -> SiteJobSeen:
        name, placed, refusal = str(self.job), len(self._placed), self._refusal()
        return SiteJobSeen(
            subject=name,
            expected=expected,
            pods=self._size,
            placed=placed,
            rejection=self._rejection,
            refusal=refusal,
            missing=self._missing,
        )

    def _charge(self, held: float) -> SiteChargeSeen:
        context, how = self._scheduler.admin.context, self._component.how_to_join
        usage = self._component.reported_usage
        charged = {name: usage(self._cache, Queue(name, 0, 0), context) or 0 for name in self._queues}
        return SiteChargeSeen(subject=str(self.job), pods=self._size, held=held, charged=charged, how_to_join=how)

    def _refusal(self) -> str:
        return self._workload.refusal if self._workload and len(self._placed) < self._size else ""

    def _promise(
        self, what: str, observe: Callable[[], SiteSeen], is_stuck: Callable[[], bool] | None = None
    ) -> Promise:
        is_stuck = is_stuck or (lambda: bool(self._refusal()))
        return Promise(
            what,
            self._cache,
            observe,
            is_stuck,
            lambda: bool(self._rejection or self._missing),
            lambda _: self._causes(),
        )

    def _causes(self) -> Iterator[str]:
        """Facts of the files come first, then the component's own reason, and then what the pods and nodes show."""
        first, pool, plan = self._members[0], self._scheduler.pool, self._site.plan
        if (self._placed and len(self._placed) >= self._size) or (self._missing and not self._rejection):
            return
        if plan.queues:
            yield from causes.of_queue_name(self._component.named_queue(first.obj), plan, first.namespace)
        if not self._workload or self._rejection:
            if unset := files.placeholders(json.dumps(given.bare(first.obj, ""), default=str)):
                yield f"set {', '.join(unset)} in site.variables"
            return
        if refusal := self._refusal():
            yield causes.quoted(self._component.name, refusal)
        waiting, nodes = [pod for pod in self._workload.pods if not objects.node_of(pod)], [*map(pool.node, pool.nodes)]
        yield from causes.of_scheduler_name(waiting, self._component.scheduler_name)
        is_released = bool(waiting) and not any(objects.dig(pod, "spec", "schedulingGates") for pod in waiting)
        found = (
            cause for pod in waiting or self._templates for cause in causes.of_pod(pod, nodes, is_released=is_released)
        )
        yield from itertools.islice(found, 1)
        if refusal:
            return
        last = self._workload.objects[-1]
        is_suspended = objects.dig(last, "spec", "suspend") or objects.dig(last, "spec", "runPolicy", "suspend")
        if is_suspended and not self._component.records(self._cache, self._workload.submission):
            yield f"it is suspended, and {self._component.name} does not manage it: {self._component.how_to_join}"
        if self._placed and not waiting:
            yield "its other pods were not made"
        warnings = self._cluster.api.items(EVENT, first.namespace, fieldSelector="type=Warning")
        own = [event for event in warnings if event["involvedObject"].get("name", "").startswith(self._name)]
        yield from (f"{event.get('reason')}: {event.get('message')}" for event in own[-1:])
