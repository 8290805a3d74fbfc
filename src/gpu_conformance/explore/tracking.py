"""One piece of an episode's work: what was done to it, and how it stands."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from gpu_conformance.adapter.registry import devices
from gpu_conformance.explore.episode import is_impossible
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.keys import HOSTNAME
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Queue
from gpu_conformance.rules.rest import PodAtRest, WorkAtRest, cards_of
from gpu_conformance.traffic.volumes import VolumeClaim
from gpu_conformance.traffic.workload import Workload


@dataclass
class Tracked:
    workload: Workload
    queue: str
    is_foreign: bool = False
    claims: list[VolumeClaim] = field(default_factory=list)
    provisioned: set[str] = field(default_factory=set)
    lost_claims: set[str] = field(default_factory=set)
    updates: int = 0
    is_deleted: bool = False
    is_orphaned: bool = False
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

    def note_losses(self) -> None:
        """Also those that no step has caused."""
        present = set(map(objects.uid, self._staying))
        self.has_lost_pods |= bool(self._seen - present) or len(present) < len(self.workload.pods)
        self._seen |= present

    def rest(self) -> None:
        self.is_touched, self.largest = False, self.workload.work.pods
        self.ran = {objects.uid(pod): objects.name(pod) for pod in self.workload.running}

    @property
    def cards(self) -> int:
        return cards_of(self.workload.work)

    @property
    def bound(self) -> list[str]:
        return [objects.node_of(pod) for pod in self.workload.pods if objects.occupies_node(pod)]

    @property
    def is_all_running(self) -> bool:
        workload = self.workload
        return not self.is_deleted and len(workload.running) == len(workload.pods) == workload.work.pods

    @property
    def may_back_off(self) -> bool:
        return self.has_lost_pods and self._is_job

    @property
    def is_broken_gang(self) -> bool:
        """Of bare pods, which nothing replaces. Kueue keeps its quota until its user does."""
        work = self.workload.work
        return work.gang and work.kind == "pod" and len(self._staying) < work.pods and self.has_lost_pods

    def new_pods(self, scheduler: str, earlier: Collection[str]) -> list[Obj]:
        """Returns the pods that this scheduler has bound, apart from the `earlier` ones."""
        # While a webhook whose failures are ignored is down, its pods go to the stock scheduler.
        own = [pod for pod in self.workload.pods if pod["spec"]["schedulerName"] == scheduler]
        return [pod for pod in own if objects.node_of(pod) and objects.uid(pod) not in earlier]

    @property
    def is_as_submitted(self) -> bool:
        return self.is_all_running and not (self.has_lost_pods or self.updates or self.is_foreign)

    @property
    def _remains(self) -> str:
        workload = self.workload
        is_gone = workload.is_gone if self.is_orphaned else workload.is_gone & workload.has_left_no_trace
        return is_gone.look().state if self.is_deleted else ""

    def at_rest(self, queue: Queue | None, nodes: list[Obj], new_pods: list[Obj], *, is_admitted: bool) -> WorkAtRest:
        """`nodes` are those that take pods."""
        workload, staying = self.workload, self._staying
        nodes = [node for node in nodes if not workload.work.nodes or objects.name(node) in workload.work.nodes]
        present = {objects.uid(pod) for pod in staying}
        unbound = [pod for pod in staying if not objects.node_of(pod)]
        selectors = [pod["spec"].get("nodeSelector") or {} for pod in unbound] or [workload.work.selector]
        usable = [node for node in nodes if all(each.items() <= objects.labels(node).items() for each in selectors)]
        is_exempt = (
            self.is_touched
            or self.is_foreign
            or self.updates  # a roll-out goes on whenever there is room
            or (workload.work.gang and len(self.ran) < workload.work.pods)
            or self._may_end_itself
        )
        return WorkAtRest(
            workload.name,
            replace(workload.work, pods=max(self.largest, workload.work.pods) * (2 if self.updates else 1)),
            queue,
            tuple(map(objects.name, usable)),
            (*self.bound, *self._set_aside(unbound)),
            self._waiting(staying, unbound) if not (self.is_deleted or self.is_suspended) else 0,
            is_admitted,
            self.is_deleted or (not staying and not kind_of(workload.work).replaces_pods),
            () if is_exempt else tuple(name for uid, name in self.ran.items() if uid not in present),
            workload.refusal,
            bool(unbound) and all(HOSTNAME in each for each in selectors),
            tuple(map(_pod_at_rest, new_pods)),
            self._remains,
        )

    @property
    def _is_job(self) -> bool:
        kind = kind_of(self.workload.work)
        return kind.replaces_pods and not kind.is_replicated

    @property
    def _staying(self) -> list[Obj]:
        return [pod for pod in self.workload.pods if not objects.is_finished(pod) and not objects.is_deleting(pod)]

    @property
    def _may_end_itself(self) -> bool:
        """A job that has had too many failures ends its other pods."""
        return self._is_job and "Failed" in map(objects.phase, self.workload.pods)

    def _set_aside(self, unbound: list[Obj]) -> list[str]:
        """The nodes on which its pods wait for their volumes. A gang's other members wait with them."""
        nodes = [each.node for each in self.claims if each.node and each.name not in self.lost_claims]
        return nodes * (len(unbound) if self.workload.work.gang else bool(unbound))

    def _waiting(self, staying: list[Obj], unbound: list[Obj]) -> int:
        work = self.workload.work
        if is_impossible(work) or self.lost_claims or any(each.node for each in self.claims):
            return 0
        if work.gang and self.has_lost_pods and len(staying) < work.pods:
            return 0
        is_held_back = kind_of(work).replaces_pods and not self.has_lost_pods and not self.workload.pods
        return work.pods if is_held_back else len(unbound)


def _pod_at_rest(pod: Obj) -> PodAtRest:
    reason, message = (objects.text(pod, "status", key) for key in ("reason", "message"))
    cards = tuple(card for holding in devices().known_holdings(pod) for card in holding.shares)
    return PodAtRest(objects.name(pod), describe.pod_line(pod), reason, message, cards)
