"""Test pods of one GPU each in one of the site's queues."""

from collections.abc import Iterable

from gpu_conformance.model.site import Share, SiteQueue
from gpu_conformance.model.work import Queue, Work
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload


class QueueProbe:
    """Each pod is work of its own, so that each gets its own answer. With no shares, it is one pod with no GPU."""

    def __init__(self, scheduler: Scheduler, queue: SiteQueue, shares: Iterable[Share] | None) -> None:
        self.queue, self.is_probe, self._scheduler = queue, shares is None, scheduler
        entry = Queue(queue.entry, queue.guarantee, queue.guarantee, is_unlimited=True)
        gpus = [Work(queue=entry, selector=share.selector) for share in shares or () for _ in range(int(share.gpus))]
        self._works = [Work(gpus=0, queue=entry)] if self.is_probe else gpus
        self._workloads: list[Workload] = []
        self.asked = len(self._works)

    def submit(self) -> None:
        self._workloads = [self._scheduler.submit(work, may_be_rejected=True) for work in self._works]

    @property
    def placed(self) -> int:
        return sum(bool(each.view.placed) for each in self._workloads)

    @property
    def refusal(self) -> str:
        return next(filter(None, (each.refusal for each in self._waiting)), "")

    @property
    def is_answered(self) -> bool:
        """Each pod is placed or refused."""
        return all(each.refusal for each in self._waiting)

    def withdraw_the_rest(self) -> None:
        """The pods that wait, so that they take no GPU that is freed later."""
        for obj in [obj for each in self._waiting for obj in each.objects]:
            self._scheduler.scope.delete(obj)

    def release(self) -> None:
        self._scheduler.submitter.clear(force=True)
        self._workloads = []

    @property
    def _waiting(self) -> list[Workload]:
        return [each for each in self._workloads if not each.view.placed]
