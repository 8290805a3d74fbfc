"""The fixture `site`: the user's queues and jobs during one case."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.queues import Admission
from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import consistently
from gpu_conformance.model.results import Measure, QueueResult
from gpu_conformance.model.site import Share, SiteJob, SiteQueue
from gpu_conformance.model.violations import Violated, require
from gpu_conformance.model.work import Queue, Work
from gpu_conformance.rules.site import QueueSeen, SiteObjectsSeen, SiteQueuesSeen
from gpu_conformance.text import nearest
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.site import causes
from gpu_conformance.traffic.site.applied import AppliedSite
from gpu_conformance.traffic.site.job import SubmittedJob
from gpu_conformance.traffic.site.probe import QueueProbe
from gpu_conformance.traffic.site.promise import Promise
from gpu_conformance.traffic.workload import Workload

REFUSED_BORROWERS = 3  # after this many refusals, nothing is left to borrow


T = TypeVar("T")


class _Named(dict[str, T]):
    def __init__(self, noun: str, items: Mapping[str, T]) -> None:
        super().__init__(items)
        self._noun = noun

    def __missing__(self, name: str) -> T:
        raise BadInput(f"the site has no {self._noun} {name!r}" + (f"; {nearest(str(name), self)}" if self else ""))


class SiteRun:
    def __init__(self, applied: AppliedSite, cluster: Cluster, pool: Pool, part: str) -> None:
        self.plan = applied.plan
        self.results: list[QueueResult] = []
        self._applied, self._component, self._part = applied, applied.component, part
        self._cluster, self.cache, self._pool = cluster, cluster.cache, pool
        self._schedulers: list[Scheduler] = []
        self._claims: dict[SiteQueue, list[QueueProbe]] = defaultdict(list)

    @property
    def queues(self) -> Mapping[str, SiteQueue]:
        """The queues by name, each with its `guarantee` and `limit` in GPUs."""
        return _Named("queue", self.plan.by_name)

    @property
    def jobs(self) -> Mapping[str, SiteJob]:
        """The jobs by NAMESPACE/NAME, and by NAME where only one has it."""
        by_place = {f"{job.manifests[-1].namespace}/{job.manifests[-1].name}": job for job in self.plan.jobs}
        counts = Counter(job.manifests[-1].name for job in self.plan.jobs)
        by_name = {name: job for job in self.plan.jobs if counts[name := job.manifests[-1].name] == 1}
        return _Named("job", by_name | by_place)

    def scheduler(self, queue: str) -> Scheduler:
        """Returns a scheduler that submits work to the queue of this name, in a namespace that reaches it."""
        if not (found := self.queues[queue]).entry:
            raise BadInput(f"queue {queue} takes no work, because it is a parent or is stopped")
        scheduler = self._scheduler(found.namespace)
        scheduler.admin.use_as_default(Queue(found.entry, found.guarantee, found.guarantee, is_unlimited=True))
        return scheduler

    def start(self, job: str) -> Workload:
        """Submits the job of this name, and fails the case if it is not accepted."""
        return self.submit(self.jobs[job]).workload

    @property
    def queue(self) -> SiteQueue:
        return self.plan.by_name[self._part]

    @property
    def job(self) -> SiteJob:
        return next(job for job in self.plan.jobs if job.name == self._part)

    @property
    def namespaces(self) -> list[str]:
        return sorted({scheduler.scope.namespace for scheduler in self._schedulers})

    def expect(self, promise: Promise) -> None:
        promise.require()

    def expect_to_last(self, promise: Promise) -> None:
        try:
            consistently(promise.condition, windows=2)
        except Violated:
            replace(promise, is_final=lambda: True).require()
            raise

    @property
    def is_accepted(self) -> Promise:
        seen = SiteObjectsSeen(rejected={str(manifest): reason for manifest, reason in self._applied.rejected.items()})
        return Promise("is accepted", self.cache, lambda: seen, is_final=lambda: True)

    @property
    def is_active(self) -> Promise:

        def observe() -> SiteObjectsSeen:
            accepted = [item for item in self.plan.objects if item not in self._applied.rejected]
            inactive = {str(item): self._component.inactive(self.cache, item) for item in accepted}
            return SiteObjectsSeen(inactive=inactive)

        return Promise("is active", self.cache, observe, lambda: True, explain=self._names_nothing)

    @property
    def is_idle(self) -> Promise:
        context = self._scheduler("").admin.context

        def usage(queue: SiteQueue) -> float | None:
            return self._component.reported_usage(self.cache, Queue(queue.name, 0, 0), context)

        def observe() -> SiteObjectsSeen:
            return SiteObjectsSeen(usage={str(queue): usage(queue) for queue in self.plan.leaves})

        return Promise("is charged nothing", self.cache, observe)

    def expect_usable(self) -> None:
        """Each queue that takes work places a pod that needs no GPU."""
        for queue in self.plan.queues:
            self._note(queue, "", 0)
        self._are_placed([self._claim(queue, None) for queue in self.plan.leaves]).require()

    def expect_guarantees(self, queues: Sequence[SiteQueue], measure: Measure = "") -> None:
        """All the queues ask for their guarantees at once, and get them. The report labels the result `measure`."""
        claims = [self._claim(queue, queue.shares) for queue in queues]
        promise = self._are_placed(claims)
        try:
            # Until its victims have gone, a component refuses the work that it is reclaiming GPUs for.
            (replace(promise, is_stuck=bool) if measure == "taken back" else promise).require()
        finally:
            for claim in claims if measure else ():
                self._note(claim.queue, measure, claim.placed)

    def lend(self, lender: SiteQueue) -> None:
        """The queue gives up all its GPUs, and the others borrow until no GPU is free, or they may have no more."""
        for claim in self._claims.pop(lender, ()):
            claim.scheduler.submitter.clear(force=True)
        refused, top = 0, self.plan.lineage(lender)[-1]
        for borrower in self.plan.borrowers(lender):
            room = [self._pool.gpus - self._held(self.plan.leaves), self._room(borrower)]
            if isinstance(self._component, Admission):  # it lends quota, and not the idle GPUs of nodes
                room.append(top.guarantee - self._held(self.plan.under(top)))
            if min(room) >= 1 and refused < REFUSED_BORROWERS:
                refused += not self._take(borrower, int(min(room)))

    def expect_limit(self, queue: SiteQueue) -> None:
        limit, leaves = math.floor(queue.limit or 0), self.plan.under(queue)
        for leaf in leaves:
            wanted = min(limit - self._held(leaves), self._room(leaf, up_to=queue)) + 1
            if self._held(leaves) <= limit and not self._take(leaf, int(wanted)) and self._held(leaves) == limit:
                break
        held = self._held(leaves)
        self._note(queue, "at most", held)
        require(SiteQueuesSeen(queues=(QueueSeen(str(queue), held, limit=queue.limit),)))
        if limit and not held:
            raise CannotRun(f"{queue} got no GPU at all, so its limit was not tested")

    def submit(self, job: SiteJob) -> SubmittedJob:
        return SubmittedJob(job, self._applied, self._scheduler(job.manifests[-1].namespace))

    def run_what_fits(self) -> list[SubmittedJob]:
        """Submits the jobs that should run, and returns those that run side by side."""
        jobs = []
        for planned in [job for job in self.plan.jobs if job.expected == "run"]:
            with contextlib.suppress(CannotRun):
                if (job := self.submit(planned)).is_placed_whole.is_kept(patience=2 * self.cache.limits.hold):
                    jobs.append(job)
                else:
                    job.delete()
        return [job for job in jobs if job.is_placed_whole.condition]  # a later one may have preempted it

    def probe(self, queue: SiteQueue, works: Sequence[Work]) -> QueueProbe:
        return QueueProbe(
            self.scheduler(queue.name), queue, [replace(work, kind=self.plan.work_kind) for work in works]
        )

    def clear(self) -> None:
        with contextlib.ExitStack() as steps:
            for scheduler in self._schedulers:
                steps.callback(scheduler.submitter.clear, force=True)

    def _scheduler(self, namespace: str) -> Scheduler:
        name = self._component.name
        labels = registry.opt_out_labels(but=name)
        scope = Scope(self._cluster, name, labels | self._component.config.namespace_labels, namespace)
        scope.labels |= labels  # the user's namespace does not have them
        self._schedulers.append(Scheduler(self._component, scope, self._pool))
        return self._schedulers[-1]

    def _claim(self, queue: SiteQueue, shares: Iterable[Share] | None) -> QueueProbe:
        """Submits pods of one GPU each. With no shares, it is one pod with no GPU."""
        works = [Work(selector=share.selector) for share in shares or () for _ in range(int(share.gpus))]
        self._claims[queue].append(claim := self.probe(queue, [Work(gpus=0)] if shares is None else works))
        return claim

    def _take(self, queue: SiteQueue, gpus: int) -> bool:
        """Takes as many of these GPUs as the queue is given. Returns whether it got all."""
        claim = self._claim(queue, [Share(gpus)])
        has_all = self._are_placed([claim]).is_kept(patience=self.cache.limits.hold)
        claim.withdraw_the_rest()
        return has_all

    def _held(self, queues: Iterable[SiteQueue]) -> int:
        return sum(claim.placed for queue in queues for claim in self._claims[queue])

    def _room(self, queue: SiteQueue, up_to: SiteQueue | None = None) -> float:
        """Returns how many more GPUs fit under the queue's own limit and those of its ancestors."""
        lineage = self.plan.lineage(queue)
        bounded = [item for item in lineage[: lineage.index(up_to) if up_to else None] if item.limit is not None]
        return min(((item.limit or 0) - self._held(self.plan.under(item)) for item in bounded), default=math.inf)

    def _note(self, queue: SiteQueue, measure: Measure, got: int) -> None:
        self.results.append(QueueResult(queue.name, queue.parent, queue.guarantee, queue.limit, measure, got))

    def _are_placed(self, claims: Sequence[QueueProbe]) -> Promise:
        by_subject = {str(claim.queue): claim for claim in claims}
        rivals = [claim.queue for claim in claims if not claim.is_probe]

        def observe() -> SiteQueuesSeen:
            queues = (QueueSeen(str(claim.queue), claim.placed, claim.asked, None, claim.is_probe) for claim in claims)
            return SiteQueuesSeen(queues=tuple(queues))

        def is_stuck() -> bool:
            return all(claim.is_answered for claim in claims if claim.placed < claim.asked)

        promise = Promise("gets its pods placed", self.cache, observe, is_stuck)
        return replace(promise, explain=lambda subject: self._causes(by_subject[subject], rivals))

    def _names_nothing(self, subject: str) -> Iterator[str]:
        for item in [item for item in self.plan.objects if str(item) == subject]:
            yield from causes.of_links(self._component.links(item.obj), self.plan)

    def _causes(self, claim: QueueProbe, rivals: Sequence[SiteQueue]) -> Iterator[str]:
        queue, nodes = claim.queue, [*map(self._pool.node, self._pool.nodes)]
        if rejection := self._applied.rejected.get(queue.manifest):
            yield f"it was rejected: {rejection}"
            return
        if inactive := self._component.inactive(self.cache, queue.manifest):
            yield f"{self._component.name} says: {inactive}"
            return
        yield from causes.of_queue(queue, self.plan)
        yield from causes.of_guarantees(rivals, nodes, self._pool.scheme.resource)
        others = [leaf.name for leaf in self.plan.leaves if leaf is not queue and self._held([leaf]) > leaf.guarantee]
        if others and not claim.is_probe:
            yield f"{', '.join(others[:5])} kept what was borrowed"
        name = self._component.name
        yield causes.quoted(name, claim.refusal) if claim.refusal else f"{name} gives no reason"
