"""One component's scheduler during one case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.queues import Admission, ReportsUsage
from gpu_conformance.adapter.scheduling import Gangs, Scheduling, Webhook
from gpu_conformance.devices.dra import DRA
from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.jobkinds import builtin, known
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.scope import Scope, rejection_of
from gpu_conformance.kube.waits import Condition, Seen, consistently, eventually
from gpu_conformance.model import operations
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import WORK, Submission, Work
from gpu_conformance.traffic import admission
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.queues import QueueAdmin, usage_agrees
from gpu_conformance.traffic.submitter import FOREIGN_SCHEDULER, Submitter
from gpu_conformance.traffic.workload import Workload

CYCLES = 4
"""A refusal must outlast the current cycle, two whole ones, and one in which their bindings reach the API server."""


class Scheduler:
    """The fixture `scheduler`. It takes the methods for queues from `QueueAdmin`, and sends work by `Submitter`."""

    def __init__(self, component: Scheduling, scope: Scope, pool: Pool) -> None:
        self.component, self.scope, self.pool = component, scope, pool
        self._cluster, self._cache = scope.cluster, scope.cluster.cache
        self._held_back: dict[str, list[Obj]] = {}

        admin = self.admin = QueueAdmin(component, scope, pool)
        self.queues, self.queue, self.default_queue = admin.queues, admin.queue, admin.default_queue
        self.create_queue, self.edit_queue, self.delete_queue = admin.create_queue, admin.edit_queue, admin.delete_queue
        self.cyclic_queue, self.queue_is_ready, self.create = admin.cyclic_queue, admin.queue_is_ready, admin.create
        self.add_shard, self.add_admission_check = admin.add_shard, admin.add_admission_check
        self.add_flavor_without_topology = admin.add_flavor_without_topology
        self.label_namespace, self.limit_namespace = admin.label_namespace, admin.limit_namespace

        self.submitter = Submitter(admin)
        self.workloads = self.submitter.workloads

    def submit(
        self, work: Work, *, may_be_rejected: bool = False, placed_by: "Scheduler | None" = None, hold_back: int = 0
    ) -> Workload:
        """Submits the work. With `may_be_rejected`, a rejection counts as a refusal, and does not fail the case.

        `placed_by` hands the pods to a second component too. `hold_back` keeps the last pods for `submit_rest`.
        """
        submission = self.submitter.prepare(work)
        if placed_by:
            placed_by.component.configure_pod(replace(submission, queue=placed_by.default_queue()))
        manifests = self.submitter.manifests(submission)
        first = len(manifests) - hold_back
        self._held_back[submission.name] = manifests[first:]
        return self.submitter.send(submission, manifests[:first], may_be_rejected=may_be_rejected)

    def submit_without_queue(self, work: Work) -> Workload:
        name = self.scope.name(work.name)
        template = self.submitter.template(work, {WORK: name}, self.pool.nodes)
        submission = Submission(name, self.admin.context, work, None, template)
        return self.submitter.send(submission, known.manifests(submission))

    def submit_rest(self, workload: Workload) -> None:
        with self._cluster.performing(operations.SubmitRest(workload.name)):
            workload.objects += map(self.scope.create, self._held_back.pop(workload.name))

    def submit_group(self, *members: Work) -> list[Workload]:
        if not isinstance(component := self.component, Admission):
            raise CannotRun(f"{component.name} admits no groups")
        group, submissions = self.scope.name("group"), [*map(self.submitter.prepare, members)]
        for submission in submissions:
            component.join_group(submission, group, sum(work.pods for work in members))
        return [*map(self.submitter.send, submissions)]

    def run(self, work: Work) -> Workload:
        workload = self.submit(work)
        eventually(workload.is_running)
        workload.should_be_running = True
        return workload

    def expect_refused(self, work: Work) -> Workload:
        workload = self.submit(work)
        try:
            eventually(workload.is_refused)
            consistently(workload.is_unassigned, until=self._further_cycles())
        except Violated as failure:  # there may have been room, because earlier work has gone
            lost = [item for item in self.workloads if item.should_be_running and len(item.running) < item.work.pods]
            more = "".join(f"\n{item} was running, and has lost a pod that the check did not delete" for item in lost)
            facts = failure.violation.facts | {"lost_pods": str(len(lost))}
            violation = replace(failure.violation, message=failure.violation.message + more, facts=facts)
            raise (Violated(violation, f"{failure}{more}") if lost else failure) from None
        return workload

    def fill(self, nodes: Sequence[str] | None = None, *, leave: int = 0, **work: Any) -> list[Workload]:
        fillers = [*map(self.submit, self.pool.filling(Work(**work), nodes, leave))]
        for filler in fillers:
            eventually(filler.is_running)
        return fillers

    def update(self, workload: Workload, work: Work) -> None:
        kind, job = known.kind_of(workload.work), workload.objects[-1]
        if not kind.updated or not kind.resized:
            raise BadInput(f"a {workload.work.kind} cannot be updated")
        submission = self.submitter.prepare(work, workload.name)
        self.submitter.manifests(submission)  # this completes the template
        change = kind.updated(submission) | kind.resized(submission, job)
        with self._cluster.performing(operations.Update(workload.name, work)):
            self._cluster.api.patch(job, {"spec": change})
        workload.work, workload.should_be_running = work, False

    def run_foreign(self, work: Work, node: str) -> Workload:
        """Runs pods that this component knows nothing of, bound as another scheduler would bind them."""
        name = self.scope.name("foreign")
        template = self.submitter.template(work, registry.opt_out_labels() | {WORK: name}, [node])
        if self.submitter.scheme_of(work) is not DRA:  # a claim needs a real scheduler, so the stock one takes that pod
            template["spec"] |= {"nodeName": node, "schedulerName": FOREIGN_SCHEDULER}
        submission = Submission(name, self.admin.context, work, None, template)
        workload = self.submitter.send(submission, builtin.pods(submission))
        eventually(workload.is_running)
        return workload

    def default_requests(self, **resources: str) -> None:
        admission.limit_range(self.scope, resources, self.submitter.template(Work(gpus=0), {}, self.pool.nodes))

    def catch_up(self) -> None:
        """Runs a pod with no GPU, to show that the component has seen earlier work that it has not refused."""
        self.run(Work(gpus=0, name="marker"))

    def dry_run(self, work: Work, beside: "Scheduler") -> Obj:
        """Returns the work's first pod, as the webhooks would change it in the namespace of `beside`."""
        submission = replace(self.submitter.prepare(work), context=beside.admin.context)
        return beside.scope.create(builtin.pods(submission)[0], dry_run=True)

    def rejection_of_invalid_object(self) -> str:
        """Returns the webhook's answer to an object that passes its schema but breaks the component's rules."""
        if not isinstance(component := self.component, Webhook):
            raise CannotRun(f"{component.name} has no validating webhook")
        return rejection_of(lambda: self.scope.create(component.invalid_object(self.admin.context), dry_run=True))

    @property
    def name(self) -> str:
        return self.component.scheduler_name

    @property
    def prefers_groups(self) -> bool:
        """Whether the scheduler handles a pod sooner as a gang of one."""
        return isinstance(self.component, Gangs) and self.component.groups_are_quicker

    @property
    def gang_grace_seconds(self) -> float:
        """The time by which the scheduler would have evicted a gang that it considers incomplete."""
        return self.component.config.gang_grace_seconds + 3 * self._cluster.limits.hold

    @property
    def has_elastic_jobs(self) -> bool:
        return isinstance(self.component, Admission) and self.component.has_elastic_jobs()

    @property
    def reports_true_usage(self) -> Condition:
        if not isinstance(self.component, ReportsUsage):
            raise CannotRun(f"{self.component.name} does not report its GPU usage")
        return usage_agrees(self.admin, self.workloads)

    def _further_cycles(self) -> Condition | None:
        """Returns None on a shared cluster, where a scheduler may have replicas and only the leader counts cycles."""
        if not self._cluster.tenancy.is_only_user or (start := self.component.cycles(self._cluster)) is None:
            return None

        def look() -> Seen:
            done = (self.component.cycles(self._cluster) or 0) - start
            return Seen(done >= CYCLES, f"it has finished {max(done, 0)}")

        return Condition(f"{self.component.name} has finished {CYCLES} more cycles", self._cache, look, polls=True)
