"""Turns `Work` into a component's objects, sends them, and deletes them again."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gpu_conformance.adapter.scheduling import Gangs
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import REQUESTABLE, find
from gpu_conformance.errors import CannotRun, OutOfReach
from gpu_conformance.jobkinds import controlled, known, podspec
from gpu_conformance.kube import features, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.scope import CASE, rejection_of
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model import operations
from gpu_conformance.model.violations import unmet
from gpu_conformance.model.work import WORK, Submission, Work
from gpu_conformance.traffic import admission, neighbours
from gpu_conformance.traffic.expressible import require_for_work
from gpu_conformance.traffic.queues import QueueAdmin
from gpu_conformance.traffic.workload import Workload

FOREIGN_SCHEDULER = "another-scheduler"


class Submitter:
    def __init__(self, admin: QueueAdmin) -> None:
        self.component, self.scope, self.pool, self._admin = admin.component, admin.scope, admin.pool, admin
        self._cluster, self._cache = self.scope.cluster, self.scope.cluster.cache
        self.workloads: list[Workload] = []
        self.has_namesake = False  # whether another team gets a pod with the name of the first test pod
        self._namesake: Obj | None = None
        self.asks_by_memory = False  # requests a `share` as that much of a card's memory
        self.controllers: Collection[str] | None = None  # the job controllers that the case may use; None allows all

    def prepare(self, work: Work, name: str = "") -> Submission:
        """Builds this component's pod template for the work, and sends nothing."""
        require_for_work(self.component, work)
        if self._cluster.pod_options.resources and (work.resources or work.pod_resources or work.overhead):
            raise OutOfReach("it sizes its own pods, and pods.cpu or pods.memory sizes them all")
        needed = known.kind_of(work).controller
        if needed and self.controllers is not None and needed not in self.controllers:
            raise CannotRun(f"a {work.kind} needs {needed}; the check should name kinds={work.kind!r}")
        if self.asks_by_memory and isinstance(work.share, float):
            work = replace(work, share=None, memory=int(round(work.share * self.pool.card_memory, 6)))
        name = name or self.scope.name(work.name)
        template = self.template(work, {WORK: name}, (work.nodes or self.pool.nodes) if work.pin_to_pool else [])
        if priority := self._cluster.tenancy.priority(work.priority):
            template["spec"]["priorityClassName"] = admission.priority_class(self.scope, priority, template)
        if work.overhead:
            template["spec"]["runtimeClassName"] = admission.runtime_class(self.scope, work.overhead, template)
        submission = Submission(name, self._admin.context, work, work.queue or self._admin.default_queue(), template)
        self.component.configure_pod(submission)
        return submission

    def manifests(self, submission: Submission) -> list[Obj]:
        if submission.work.gang and isinstance(self.component, Gangs):
            return self.component.gang_manifests(submission)
        return self.component.manifests(submission)

    def send(
        self, submission: Submission, manifests: list[Obj] | None = None, *, may_be_rejected: bool = False
    ) -> Workload:
        manifests = self.manifests(submission) if manifests is None else manifests
        workload = Workload(self.component, self.scope, submission)
        self.workloads.append(workload)
        if self.has_namesake and len(self.workloads) == 1 and manifests and not self._namesake:
            self._namesake = neighbours.add_namesake(self._cluster, f"{submission.name}-0")
        self.pool.fake.await_schedulers()
        is_foreign = objects.text(submission.template, "spec", "schedulerName") == FOREIGN_SCHEDULER
        submit = operations.Submit(submission.name, submission.work, submission.queue, is_foreign)
        with self._cluster.performing(submit):
            for manifest in self.scheme_of(submission.work).prerequisites(submission):
                self.scope.create(manifest)
            for manifest in manifests:
                self._create(workload, manifest)
                if reason := workload.rejection:
                    if may_be_rejected and "calling webhook" not in reason:
                        break
                    raise unmet("accepted", workload.name, f"{workload} is accepted", reason, reason=reason)
        self.scope.companions += workload.companions
        return workload

    def clear(self, *, force: bool = False) -> None:
        """Deletes the case's objects, and the component's orphaned records, which keep their queues in use."""
        self.scope.clear(force=force, before_the_rest=lambda: self.component.await_release(self.scope))
        for kind in [kind for kind in self.component.kinds if kind.namespaced]:
            for record in self._cache.items(kind, self.scope.namespace):
                is_orphan = not objects.owners(record) and not objects.is_deleting(record)
                if is_orphan and f"{self.scope.prefix}-" in objects.name(record) and CASE not in objects.labels(record):
                    self._cluster.api.delete(record)
        if self._namesake:
            neighbours.remove(self._cluster.api, self._namesake)
            self._namesake = None

    def template(self, work: Work, labels: dict[str, str], nodes: Sequence[str]) -> Obj:
        if work.pod_resources:
            features.require(self._cluster.api, features.POD_LEVEL_RESOURCES)
        template = podspec.template(work, self._cluster, self.scope.labels | labels, [*map(self.pool.hostname, nodes)])
        self.scheme_of(work).ask(template, work, self.pool.card_memory)
        return template

    def scheme_of(self, work: Work) -> Scheme:
        scheme = find(work.devices, REQUESTABLE, "Work") if work.devices else self.pool.scheme
        if work.request and scheme is not DRA:
            raise CannotRun("Work(request=...) needs the devices dra")
        return scheme

    def _create(self, workload: Workload, manifest: Obj) -> None:
        """Creates the object, and retries while a webhook has not yet seen its new queue or runtime."""

        # If the pod names no class itself, it is a webhook that has named a missing one.
        added = "" if objects.dig(manifest, "spec", "runtimeClassName") else "pod rejected: RuntimeClass"

        def outdated() -> list[str]:
            create = self.scope.create
            reason = workload.rejection = rejection_of(lambda: workload.objects.append(create(manifest)), added)
            self._cluster.tenancy.check_rejection(reason)
            if workload.objects and controlled.RUNTIME_NOT_SEEN in reason:
                return [reason]
            return [reason] if reason and self.component.is_outdated(self._cache, workload.submission, reason) else []

        if outdated():
            eventually(no_errors("the webhook knows the queue", self._cache, outdated, polls=True))
