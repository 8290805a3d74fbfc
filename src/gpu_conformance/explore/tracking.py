"""One piece of an episode's work: what was done to it, and how it stands."""

from dataclasses import dataclass, field, replace

from gpu_conformance.explore.rest import WorkAtRest
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Queue
from gpu_conformance.workloads.workload import Workload


@dataclass
class Tracked:
    workload: Workload
    queue: str
    is_deleted: bool = False
    is_suspended: bool = False
    is_touched: bool = False
    """A step has removed or ended a pod of it since the last rest."""
    has_lost_pods: bool = False
    """At any time. Its controller may then be backing off, and a gang may be evicted as incomplete."""
    largest: int = 0
    ran: dict[str, str] = field(default_factory=dict)
    """The names of the pods that ran at the last rest, by uid."""
    _seen: set[str] = field(default_factory=set)

    def touch(self) -> None:
        self.is_touched = self.has_lost_pods = True

    def rest(self) -> None:
        self.is_touched, self.largest = False, self.workload.work.pods
        self.ran = {objects.uid(pod): objects.name(pod) for pod in self.workload.running}

    @property
    def is_broken_gang(self) -> bool:
        """Of bare pods, which nothing replaces. Kueue keeps its quota until its user does."""
        work = self.workload.work
        return work.gang and work.kind == "pod" and len(self._staying) < work.pods and self.has_lost_pods

    def at_rest(self, queue: Queue | None, nodes: list[Obj], *, is_admitted: bool, can_wait: bool) -> WorkAtRest:
        """`nodes` are those that it was submitted to, and that take pods."""
        workload, staying = self.workload, self._staying
        present = {objects.uid(pod) for pod in staying}
        self.has_lost_pods |= bool(self._seen - present) or len(staying) < len(workload.pods)
        self._seen |= present
        unbound = [pod for pod in staying if not objects.node_of(pod)]
        selectors = [pod["spec"].get("nodeSelector") or {} for pod in unbound] or [workload.work.selector]
        usable = [node for node in nodes if all(each.items() <= objects.labels(node).items() for each in selectors)]
        is_exempt = (
            self.is_touched or (workload.work.gang and len(self.ran) < workload.work.pods) or self._may_end_itself
        )
        return WorkAtRest(
            workload.name,
            replace(workload.work, pods=max(self.largest, workload.work.pods)),
            queue,
            tuple(map(objects.name, usable)),
            tuple(objects.node_of(pod) for pod in workload.pods if objects.occupies_node(pod)),
            self._waiting(staying, unbound) if can_wait and not (self.is_deleted or self.is_suspended) else 0,
            is_admitted,
            self.is_deleted or (not staying and not kind_of(workload.work).replaces_pods),
            () if is_exempt else tuple(name for uid, name in self.ran.items() if uid not in present),
            workload.refusal or "the component gives no reason",
        )

    @property
    def _staying(self) -> list[Obj]:
        return [pod for pod in self.workload.pods if not objects.is_finished(pod) and not objects.is_deleting(pod)]

    @property
    def _may_end_itself(self) -> bool:
        """A job that has had too many failures ends its other pods."""
        is_job = kind_of(self.workload.work).replaces_pods and not kind_of(self.workload.work).is_replicated
        return is_job and "Failed" in map(objects.phase, self.workload.pods)

    def _waiting(self, staying: list[Obj], unbound: list[Obj]) -> int:
        work = self.workload.work
        if work.gang and self.has_lost_pods and len(staying) < work.pods:
            return 0
        is_held_back = kind_of(work).replaces_pods and not self.has_lost_pods and not self.workload.pods
        return work.pods if is_held_back else len(unbound)
