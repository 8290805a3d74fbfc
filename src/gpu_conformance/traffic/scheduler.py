"""One component's scheduler during one case."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.queues import Admission, ReportsUsage, Usage
from gpu_conformance.adapter.scheduling import Gangs, Scheduling, Webhook
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import ASKABLE, find
from gpu_conformance.errors import BadInput, CannotRun, HarnessError, OutOfReach
from gpu_conformance.jobkinds import builtin, known, podspec
from gpu_conformance.kube import features, objects
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.kube.scope import CASE, Scope, rejection_of
from gpu_conformance.kube.waits import Condition, Seen, consistently, eventually, no_faults
from gpu_conformance.model import operations
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violated, unmet
from gpu_conformance.model.work import WORK, Priority, Submission, Work
from gpu_conformance.traffic import admission
from gpu_conformance.traffic.expressible import require_for_work
from gpu_conformance.traffic.observed import workload_name
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.queues import QueueAdmin
from gpu_conformance.traffic.workload import Workload

FOREIGN_SCHEDULER = "another-scheduler"
CYCLES = 4
"""The one under way, two whole ones, and one in which their bindings, which are sent apart, reach the API server."""


class Scheduler(QueueAdmin):
    def __init__(self, component: Scheduling, scope: Scope, pool: Pool) -> None:
        super().__init__(component, scope, pool)
        self.workloads: list[Workload] = []
        self.asks_by_memory = False
        """Whether a `share` is asked for as that much of a card's memory."""
        self.controllers: Collection[str] | None = None
        """The job controllers that the case has been given."""
        self._held_back: dict[str, list[Obj]] = {}

    def submit(
        self, work: Work, *, may_be_rejected: bool = False, placed_by: "Scheduler | None" = None, hold_back: int = 0
    ) -> Workload:
        """With `may_be_rejected`, a webhook's or the API server's refusal counts as a refusal, not as a failure.

        `placed_by` hands the pods to a second component too. `hold_back` keeps the last pods for `submit_rest`.
        """
        __tracebackhide__ = True
        submission = self.prepare(work)
        if placed_by:
            placed_by.component.configure_pod(replace(submission, queue=placed_by.default_queue()))
        manifests = self.manifests(submission)
        first = len(manifests) - hold_back
        self._held_back[submission.name] = manifests[first:]
        return self.send(submission, manifests[:first], may_be_rejected=may_be_rejected)

    def submit_without_queue(self, work: Work) -> Workload:
        """As someone would who has never heard of the component."""
        __tracebackhide__ = True
        name = self.scope.name(work.name)
        submission = Submission(name, self.context, work, None, self._template(work, {WORK: name}, self.pool.nodes))
        return self.send(submission, known.manifests(submission))

    def submit_rest(self, workload: Workload) -> None:
        with self._cluster.performing(operations.SubmitRest(workload.name)):
            workload.objects += map(self.scope.create, self._held_back.pop(workload.name))

    def submit_group(self, *members: Work) -> list[Workload]:
        """Pods of different shapes that must be admitted together."""
        __tracebackhide__ = True
        if not isinstance(component := self.component, Admission):
            raise CannotRun(f"{component.name} admits no groups")
        group, submissions = self.scope.name("group"), [*map(self.prepare, members)]
        for submission in submissions:
            component.join_group(submission, group, sum(work.pods for work in members))
        return [*map(self.send, submissions)]

    def run(self, work: Work) -> Workload:
        """Submits the work and waits until it runs."""
        __tracebackhide__ = True
        workload = self.submit(work)
        eventually(workload.is_running)
        workload.should_be_running = True
        return workload

    def expect_refused(self, work: Work) -> Workload:
        """Submits the work, and shows that the component has seen it, refuses it, and gives it nothing."""
        __tracebackhide__ = True
        workload = self.submit(work)
        try:
            eventually(workload.is_refused)
            consistently(workload.is_unassigned, until=self._further_cycles())
        except Violated as failure:  # there may have been room, because earlier work has gone
            lost = [each for each in self.workloads if each.should_be_running and len(each.running) < each.work.pods]
            more = "".join(f"\n{each} was running, and has lost a pod that the check did not delete" for each in lost)
            violation = replace(failure.violation, message=failure.violation.message + more)
            raise (Violated(violation, f"{failure}{more}") if lost else failure) from None
        return workload

    def fill(self, nodes: Sequence[str] | None = None, *, leave: int = 0, **work: Any) -> list[Workload]:
        """Runs one pod on each node that takes all its GPUs but `leave`."""
        __tracebackhide__ = True
        fillers = self.submit_fillers(nodes, leave=leave, **work)
        for filler in fillers:
            eventually(filler.is_running)
        return fillers

    def submit_fillers(self, nodes: Sequence[str] | None = None, *, leave: int = 0, **work: Any) -> list[Workload]:
        __tracebackhide__ = True
        return [self.submit(self._taking(Work(**work), node, size)) for node, size in self._sizes(nodes, leave).items()]

    def submit_refill(self) -> list[Workload]:
        """Pods that take every GPU. A real kubelet gives each its cards, and starts none: it waits for a Secret."""
        __tracebackhide__ = True
        work = Work(name="refill", gang=self.prefers_groups)
        submissions = [self.prepare(self._taking(work, node, size)) for node, size in self._sizes(None, 0).items()]
        if self._cluster.can(Ability.REAL_KUBELET) and not self._cluster.is_shared:
            for spec in (each.template["spec"] for each in submissions):
                spec["volumes"] = [{"name": "absent", "secret": {"secretName": "absent"}}]
                spec["containers"][0]["volumeMounts"] = [{"name": "absent", "mountPath": "/absent"}]
        return [*map(self.send, submissions)]

    def update(self, workload: Workload, work: Work) -> None:
        """Gives a replicated job a new pod template and size."""
        kind, job = known.kind_of(workload.work), workload.objects[-1]
        if not kind.updated or not kind.resized:
            raise BadInput(f"a {workload.work.kind} cannot be updated")
        self.manifests(submission := self.prepare(work, workload.name))  # which completes its template
        change = kind.updated(submission) | kind.resized(submission, job)
        with self._cluster.performing(operations.Update(workload.name, work)):
            self._cluster.api.patch(job, {"spec": change})
        workload.work, workload.should_be_running = work, False

    def run_foreign(self, work: Work, node: str) -> Workload:
        """Runs pods that this component knows nothing of, bound as another scheduler would bind them."""
        __tracebackhide__ = True
        name = self.scope.name("foreign")
        template = self._template(work, registry.opt_out_labels() | {WORK: name}, [node])
        if self._scheme_of(work) is not DRA:  # a claim needs a real scheduler, so the stock one takes that pod
            template["spec"] |= {"nodeName": node, "schedulerName": FOREIGN_SCHEDULER}
        submission = Submission(name, self.context, work, None, template)
        workload = self.send(submission, builtin.pods(submission))
        eventually(workload.is_running)
        return workload

    def default_requests(self, **resources: str) -> None:
        """From now on, a LimitRange gives these to each container that does not ask for them."""
        __tracebackhide__ = True
        admission.limit_range(self.scope, resources, self._template(Work(gpus=0), {}, self.pool.nodes))

    def catch_up(self) -> None:
        """Shows that the component has looked at the work so far, by running a later pod that needs no GPU.

        Use it where there is no refusal to wait for, as when work is promised the GPUs of a Terminating pod.
        """
        __tracebackhide__ = True
        self.run(Work(gpus=0, name="marker"))

    def dry_run(self, work: Work, beside: "Scheduler") -> Obj:
        """The work's first pod, as the webhooks would leave it in the namespace of another component's work."""
        submission = replace(self.prepare(work), context=beside.context)
        return beside.scope.create(builtin.pods(submission)[0], dry_run=True)

    def rejection_of_invalid_object(self) -> str:
        """What is said to an object that passes its schema and breaks the component's rules."""
        if not isinstance(component := self.component, Webhook):
            raise CannotRun(f"{component.name} has no validating webhook")
        return rejection_of(lambda: self.scope.create(component.invalid_object(self.context), dry_run=True))

    @property
    def name(self) -> str:
        """The `schedulerName` of its pods."""
        return self.component.scheduler_name

    @property
    def prefers_groups(self) -> bool:
        """Whether a pod reaches it sooner as a gang of one."""
        return isinstance(self.component, Gangs) and self.component.groups_are_quicker

    @property
    def gang_grace_seconds(self) -> float:
        """By when it would have evicted a gang that it takes for incomplete."""
        return self.component.config.gang_grace_seconds + 3 * self._cluster.limits.hold

    @property
    def has_elastic_jobs(self) -> bool:
        return isinstance(self.component, Admission) and self.component.has_elastic_jobs()

    @property
    def reports_true_usage(self) -> Condition:
        """The GPU usage that the component reports is what the pods hold."""
        component = self.component if isinstance(self.component, ReportsUsage) else None

        def errors() -> list[str]:
            return component.usage_errors(self._cluster, self._usage()) if component else []

        expectation = f"the usage that {self.component.name} reports agrees with the pods"
        agrees = no_faults(expectation, self._cache, errors, polls=bool(component and component.polls_usage))
        return agrees.named("reported-usage", *self.queues)

    def prepare(self, work: Work, name: str = "") -> Submission:
        """The work with this component's pod template, not yet sent."""
        __tracebackhide__ = True
        require_for_work(self.component, work)
        if self._cluster.pod_options.resources and (work.resources or work.pod_resources or work.overhead):
            raise OutOfReach("it sizes its own pods, and pods.cpu or pods.memory sizes them all")
        if (
            (needed := known.kind_of(work).controller)
            and self.controllers is not None
            and needed not in self.controllers
        ):
            raise CannotRun(f"a {work.kind} needs {needed}; the check should name kinds={work.kind!r}")
        if self.asks_by_memory and isinstance(work.share, float):
            work = replace(work, share=None, memory=int(round(work.share * self.pool.card_memory, 6)))
        name = name or self.scope.name(work.name)
        template = self._template(work, {WORK: name}, (work.nodes or self.pool.nodes) if work.pin_to_pool else [])
        if priority := Priority.HARMLESS if self._cluster.is_shared else work.priority:
            template["spec"]["priorityClassName"] = admission.priority_class(self.scope, priority, template)
        if work.overhead:
            template["spec"]["runtimeClassName"] = admission.runtime_class(self.scope, work.overhead, template)
        submission = Submission(name, self.context, work, work.queue or self.default_queue(), template)
        self.component.configure_pod(submission)
        return submission

    def manifests(self, submission: Submission) -> list[Obj]:
        if submission.work.gang and isinstance(self.component, Gangs):
            return self.component.gang_manifests(submission)
        return self.component.manifests(submission)

    def send(
        self, submission: Submission, manifests: list[Obj] | None = None, *, may_be_rejected: bool = False
    ) -> Workload:
        """Submits what `prepare` gave."""
        __tracebackhide__ = True
        manifests = self.manifests(submission) if manifests is None else manifests
        workload = Workload(self.component, self.scope, submission)
        self.workloads.append(workload)
        self.pool.await_schedulers()
        is_foreign = objects.text(submission.template, "spec", "schedulerName") == FOREIGN_SCHEDULER
        submit = operations.Submit(submission.name, submission.work, submission.queue, is_foreign)
        with self._cluster.performing(submit):
            for manifest in self._scheme_of(submission.work).prerequisites(submission):
                self.scope.create(manifest)
            for manifest in manifests:
                self._offer(workload, manifest)
                if may_be_rejected and workload.rejection and "calling webhook" not in workload.rejection:
                    break
                if workload.rejection:
                    raise unmet("accepted", workload.name, f"{workload} is accepted", workload.rejection)
        self.scope.companions += workload.companions
        return workload

    def clear(self, *, force: bool = False) -> None:
        """Deletes the case's objects, and any record that the component has orphaned: it would keep its queue."""
        __tracebackhide__ = True
        self.scope.clear(force=force, before_the_rest=lambda: self.component.await_release(self.scope))
        for kind in [kind for kind in self.component.kinds if kind.namespaced]:
            for record in self._cache.items(kind, self.scope.namespace):
                is_orphan = not objects.owners(record) and not objects.is_deleting(record)
                if is_orphan and f"{self.scope.prefix}-" in objects.name(record) and CASE not in objects.labels(record):
                    self._cluster.api.delete(record)

    def _sizes(self, nodes: Sequence[str] | None, leave: int) -> dict[str, int]:
        sizes = {node: self.pool.size(node) - leave for node in (self.pool.nodes if nodes is None else nodes)}
        return {node: size for node, size in sizes.items() if size > 0}

    def _taking(self, work: Work, node: str, gpus: int) -> Work:
        """In one container or, where that cannot have so many, in one for each."""
        if gpus <= self.pool.scheme.most:
            return replace(work, gpus=gpus, nodes=(node,))
        return replace(work, gpus=1, more_containers=(1,) * (gpus - 1), nodes=(node,))

    def _template(self, work: Work, labels: dict[str, str], nodes: Sequence[str]) -> Obj:
        if work.pod_resources:
            features.require(self._cluster.api, features.POD_LEVEL_RESOURCES)
        template = podspec.template(work, self._cluster, self.scope.labels | labels, [*map(self.pool.hostname, nodes)])
        self._scheme_of(work).ask(template, work, self.pool.card_memory)
        return template

    def _scheme_of(self, work: Work) -> Scheme:
        scheme = find(work.devices, ASKABLE, "Work") if work.devices else self.pool.scheme
        if work.request and scheme is not DRA:
            raise CannotRun("Work(request=...) needs the devices dra")
        return scheme

    def _offer(self, workload: Workload, manifest: Obj) -> None:
        """A webhook that has not yet heard of a new queue has given no verdict on the work, so it is asked again."""
        __tracebackhide__ = True

        def outdated() -> list[str]:
            reason = workload.rejection = rejection_of(lambda: workload.objects.append(self.scope.create(manifest)))
            if self._cluster.is_shared and registry.is_foreign_policy(reason):
                raise HarnessError(f"a policy of the cluster refuses test work, so no component is to blame: {reason}")
            return [reason] if reason and self.component.is_outdated(self._cache, workload.submission, reason) else []

        if outdated():
            eventually(no_faults("the webhook has heard of the queue", self._cache, outdated, polls=True))

    def _further_cycles(self) -> Condition | None:
        """On someone else's cluster the window stays: of several replicas, only the leader counts cycles."""
        if self._cluster.is_shared or (start := self.component.cycles(self._cluster)) is None:
            return None

        def look() -> Seen:
            done = (self.component.cycles(self._cluster) or 0) - start
            return Seen(done >= CYCLES, f"it has finished {max(done, 0)}")

        return Condition(f"{self.component.name} has finished {CYCLES} more cycles", self._cache, look, polls=True)

    def _usage(self) -> Usage:
        resource = self.pool.scheme.resource
        queues = {  # as they are now: one may have had another parent
            each.name: self.queues.get(each.submission.queue_name, each.submission.queue) for each in self.workloads
        }

        def gpus(pod: Obj, node: Obj | None) -> float:
            return sum(each.gpus for each in registry.devices().holdings(pod, node) if each.resource == resource)

        with self._cache.changed:
            nodes = [self._cache.get(NODE, objects.node_of(pod) or self.pool.nodes[0]) for pod in self.scope.pods()]
            pods = zip(self.scope.pods(), nodes, strict=True)
            held = tuple((pod, queues.get(workload_name(pod)), gpus(pod, node)) for pod, node in pods)
        return Usage(self.context, tuple(self.queues.values()), held)
