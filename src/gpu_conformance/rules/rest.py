"""The rules that hold once an episode is at rest. Where a component's documentation allows two outcomes, both pass.

They count each share of a card as the whole card, and each container's GPUs as held all the time.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation
from gpu_conformance.model.work import Priority, Queue, Work
from gpu_conformance.rules.facts import work_facts


def most_cards_per_pod(work: Work) -> int:
    return max(work.gpus, work.leader_gpus or 0) + sum(work.more_containers) + work.sidecar_gpus + work.init_gpus


def fits_no_card(work: Work, card_memory: int) -> bool:
    return float(work.memory or 0) > card_memory or float(work.share or 0) > 1 or (work.cores or 0) > 100


@dataclass(frozen=True)
class NodeAtRest:
    cards: int  # healthy cards only
    rack: str = ""
    free_cpu: int = 0


@dataclass(frozen=True)
class PodAtRest:
    name: str
    description: str
    status_reason: str = ""
    status_message: str = ""
    cards: tuple[str, ...] = ()


@dataclass(frozen=True)
class WorkAtRest:
    name: str
    work: Work
    queue: Queue | None
    nodes: tuple[str, ...]  # the nodes that would take its pods
    bound: tuple[str, ...] = ()  # the node of each pod that holds GPUs
    waiting: int = 0  # the pods that the scheduler clearly has to place
    is_admitted: bool = False
    is_over: bool = False  # it was deleted, or all its pods have ended
    evicted: tuple[str, ...] = ()
    """Pods that ran at the last rest and have been removed since, although no step touched the work."""
    refusal: str = ""
    is_pinned: bool = False  # each waiting pod was assigned one node
    new_pods: tuple[PodAtRest, ...] = ()  # bound by the component since a card last changed
    remains: str = ""  # what is left of deleted work
    wanted_room: bool = True  # it has not simply kept running since the last rest
    may_lose_pods: bool = False  # a step touched it, its queue or its node since the last rest
    has_lost_its_node: bool = False  # a node that it was assigned has changed since
    reserved_on: tuple[str, ...] = ()  # the nodes on which an unknown amount is set aside for it

    def violation(self, rule: str, message: str, reason: str = "") -> Violation:
        return Violation(rule, (self.name,), message, work_facts(self.work) | {"reason": reason or self.refusal})

    @property
    def state(self) -> str:
        return self.refusal or "the component gives no reason"

    @property
    def cards(self) -> int:
        return most_cards_per_pod(self.work)

    @property
    def min_cards(self) -> int:
        work = self.work
        return 0 if work.is_shared else work.gpus if work.leader_gpus is None else min(work.gpus, work.leader_gpus)

    @property
    def cpu(self) -> int:
        work = self.work
        return sum(int(asked.get("cpu", 0)) for asked in (work.resources, work.pod_resources, work.overhead))

    @property
    def priority(self) -> int:
        return self.work.priority or Priority.LOW

    def is_in(self, queue: Queue) -> bool:
        return self.queue is not None and queue.name in [ancestor.name for ancestor in self.queue.lineage]


@dataclass(frozen=True)
class RestSeen(Observation):
    nodes: Mapping[str, NodeAtRest]
    works: Sequence[WorkAtRest]  # includes the work that was deleted since the last rest
    queues: Sequence[Queue] = ()
    admits: bool = False
    """Whether the component admits whole jobs by quota, and leaves their placement to another scheduler."""
    reclaims: bool = False
    moves_pods: bool = False
    """Whether it documents evictions that have nothing to do with priority or quota."""
    shares_have_changed: bool = False
    """Whether nodes, queues or priorities have changed since the last rest, and with them what each queue is due."""
    unbounded: tuple[str, ...] = ()  # the queues that are allowed to exceed their limit
    unhealthy_cards: tuple[str, ...] = ()
    card_memory: int = 0  # MiB

    def violations(self) -> list[Violation]:
        found = [violation for work in self.works for violation in self._pod_violations(work)]
        return found + [violation for work in self.works for violation in self._scheduling_violations(work)]

    def suspended(self) -> list[str]:
        """Returns the rules that this rest does not apply to all work."""
        live = [work for work in self.works if not work.is_over]
        reasons = {
            "starved": any(work.reserved_on for work in live) and any(work.waiting for work in live),
            "causeless-eviction": any(work.may_lose_pods for work in live),
            "unplaceable": any(work.has_lost_its_node for work in live),
            "over-admitted": bool(self.unbounded),
        }
        return [rule for rule, applies in reasons.items() if applies]

    def _pod_violations(self, work: WorkAtRest) -> Iterator[Violation]:
        title = work.work.title(work.name)
        for pod in work.new_pods:
            if fits_no_card(work.work, self.card_memory):
                yield work.violation("overgranted", f"{title} fits no card, and is bound: {pod.description}")
            if pod.status_reason == "UnexpectedAdmissionError":
                message = f"its node had no room for it: {pod.description}"
                yield work.violation("turned-away", message, pod.status_message)
            if cards := [card for card in pod.cards if card in self.unhealthy_cards]:
                yield work.violation("unhealthy-card", f"pod {pod.name} was given the unhealthy {cards[0]}")
        if work.remains:
            yield work.violation("leftover", f"{title} was deleted, and {work.remains}")

    def _scheduling_violations(self, work: WorkAtRest) -> Iterator[Violation]:
        title, name, queue = work.work.title(work.name), work.name, work.queue
        if work.is_admitted and queue and not work.is_over:
            least = work.min_cards * (work.work.pods if work.work.kind == "job" else min(work.waiting, 1))
            if least > queue.limit and queue.name not in self.unbounded:
                yield work.violation("over-admitted", f"{title} is admitted to a limit of {queue.limit:g}")
            elif queue.levels and work.waiting and work.is_pinned and not work.has_lost_its_node:
                yield work.violation("unplaceable", f"{title} was assigned nodes, and still waits: {work.state}")
        if work.evicted and not work.may_lose_pods and not self._may_be_evicted(work):
            message = (
                f"{name} lost {', '.join(work.evicted)}, although no work has a higher priority or is owed its GPUs"
            )
            yield work.violation("causeless-eviction", message)
        if work.waiting and self._has_quota(work) and self._fits_the_nodes(work):
            yield work.violation("starved", f"{title} fits its queue and the free GPUs, and does not run: {work.state}")
        elif work.waiting and (borrower := self._borrower_to_evict(work)):
            message = f"{name} is within its quota, and waits while {borrower} holds borrowed GPUs: {work.state}"
            yield work.violation("unreclaimed", message)

    @property
    def _quotas_exceed_cluster(self) -> bool:
        quotas = sum(queue.quota for queue in self.queues if not queue.parent)
        return quotas > sum(node.cards for node in self.nodes.values())

    @property
    def _has_unbound_admissions(self) -> bool:
        return any(work.is_admitted and len(work.bound) < work.work.pods for work in self.works)

    def _held(self, node: str) -> int:
        return sum(work.cards * work.bound.count(node) for work in self.works)

    def _demand(self, queue: Queue | None = None) -> int:
        """Returns the most that could be charged. A component may reserve quota for work that it cannot place."""

        def could_be_charged(work: WorkAtRest) -> bool:
            is_too_large = work.queue and work.work.least * work.min_cards > work.queue.limit
            return bool(work.bound) or work.is_admitted or not (work.is_over or is_too_large)

        charged = [work for work in self.works if could_be_charged(work) and (queue is None or work.is_in(queue))]
        return sum(work.cards * max(work.work.pods, len(work.bound)) for work in charged)

    def _has_quota(self, work: WorkAtRest) -> bool:
        if work.queue is None:
            return True
        if work.cards * work.work.pods > work.queue.limit:
            return False
        lendable = sum(queue.quota for queue in self.queues if not queue.is_parent)
        is_lent = not any(queue.reserved or queue.flavors or queue.weight == 0 for queue in self.queues)
        may_borrow = is_lent and (work.priority < Priority.PROTECTED or self.admits)
        lineage = work.queue.lineage
        has_room = all(self._demand(queue) <= (queue.limit if may_borrow else queue.quota) for queue in lineage)
        return has_room and (not self.admits or self._demand() <= lendable)

    def _fits_the_nodes(self, work: WorkAtRest) -> bool:
        has_topology = self.admits and work.queue and work.queue.levels
        if work.work.same_domain and work.bound:
            return False
        if has_topology and work.queue and work.queue.flavors and work.work.pods > 1:
            return False  # it must fit the nodes of one flavor
        unknown = {node for other in self.works for node in other.reserved_on}
        needed = work.waiting if has_topology else max(1, work.work.least - len(work.bound))
        room = Counter[str]()  # pods by rack, or under one key if the rack does not matter
        for name in work.nodes:
            if name in unknown or (work.work.one_per_node and name in work.bound):
                continue
            node = self.nodes[name]
            pods = max(0, node.cards - self._held(name)) // work.cards if work.cards else needed
            pods = min(pods, node.free_cpu // work.cpu) if work.cpu else pods
            room[node.rack if work.work.same_domain else ""] += min(pods, 1) if work.work.one_per_node else pods
        return any(pods >= needed for pods in room.values())

    def _borrower_to_evict(self, work: WorkAtRest) -> str:
        """Names work of another queue that could give back one GPU, and still leave that queue its quota."""
        queue = work.queue
        is_plain = work.work.pods == work.cards == 1 and self._only_gpus_count
        if not (self.reclaims and queue and not queue.parent and is_plain and self._demand(queue) <= queue.quota):
            return ""
        if self._quotas_exceed_cluster or (self.admits and self._has_unbound_admissions):
            return ""  # the quota then guarantees nothing
        for other in self.works:
            lender = other.queue
            is_simple = other.work.pods == other.work.gpus == other.cards == 1 and not other.work.is_shared
            if lender and not lender.parent and is_simple and other.priority < Priority.PROTECTED and not other.is_over:
                held = sum(other.min_cards * len(other.bound) for other in self.works if other.is_in(lender))
                if held > lender.quota and set(other.bound) & set(work.nodes):
                    node = other.bound[0]
                    if self._held(node) <= self.nodes[node].cards:
                        return other.name
        return ""

    @property
    def _only_gpus_count(self) -> bool:
        has_more = any(work.cpu or work.work.claims for work in self.works)
        return not has_more and not any(queue.flavors or queue.name in self.unbounded for queue in self.queues)

    def _may_be_evicted(self, work: WorkAtRest) -> bool:
        """Every cause of an eviction is other work that wanted room."""
        others = [other for other in self.works if other is not work and other.wanted_room]
        if not others:
            return False
        if any(other.priority > work.priority for other in others):
            return True
        if work.queue and (self.shares_have_changed or not self._only_gpus_count):
            return True
        if self.moves_pods and work.priority < Priority.PROTECTED:
            return True
        if not work.queue or all(other.is_in(work.queue) for other in others):
            return False
        return self._quotas_exceed_cluster or any(
            sum(other.cards * other.work.pods for other in self.works if other.is_in(queue)) > queue.quota
            for queue in work.queue.lineage
        )
