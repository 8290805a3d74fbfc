"""Test pods in one of the site's queues."""

from collections.abc import Sequence

from gpu_conformance.model.site import SiteQueue
from gpu_conformance.model.work import Work
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload


class QueueProbe:
    """Each piece of work is submitted separately, so that the queue may get any number of them."""

    def __init__(self, scheduler: Scheduler, queue: SiteQueue, works: Sequence[Work]) -> None:
        self.queue, self.scheduler, self.asked = queue, scheduler, len(works)
        self.is_probe = bool(works) and not any(work.gpus or work.resources for work in works)
        self._workloads = [scheduler.submit(work, may_be_rejected=True) for work in works]

    @property
    def placed(self) -> int:
        return sum(bool(workload.view.placed) for workload in self._workloads)

    @property
    def refusal(self) -> str:
        return next(filter(None, (workload.refusal for workload in self._waiting)), "")

    @property
    def is_answered(self) -> bool:
        return all(workload.refusal for workload in self._waiting)

    def withdraw_the_rest(self) -> None:
        """Deletes the waiting pods, so that they take no GPU that is freed later."""
        for obj in [obj for workload in self._waiting for obj in workload.objects]:
            self.scheduler.scope.delete(obj)

    @property
    def _waiting(self) -> list[Workload]:
        return [workload for workload in self._workloads if not workload.view.placed]
