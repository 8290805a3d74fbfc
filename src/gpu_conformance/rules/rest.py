"""The rules that hold once an episode is at rest. Where a component's documentation allows two outcomes, both pass.

They count each share of a card as the whole card, and each container's GPUs as held all the time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation
from gpu_conformance.model.work import Priority, Queue, Work
from gpu_conformance.rules.facts import work_facts


def cards_of(work: Work) -> int:
    """Of each pod, at most."""
    return max(work.gpus, work.leader_gpus or 0) + sum(work.more_containers) + work.sidecar_gpus + work.init_gpus


def fits_no_card(work: Work, card_memory: int) -> bool:
    return float(work.memory or 0) > card_memory or float(work.share or 0) > 1 or (work.cores or 0) > 100


@dataclass(frozen=True)
class NodeAtRest:
    cards: int
    """Healthy ones."""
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
    nodes: tuple[str, ...]
    """Those that would take its pods."""
    bound: tuple[str, ...] = ()
    """The node of each pod that holds GPUs."""
    waiting: int = 0
    """How many of its pods are clearly the scheduler's to place."""
    is_admitted: bool = False
    is_over: bool = False
    """It was deleted, or its pods have all ended."""
    evicted: tuple[str, ...] = ()
    """Pods that ran at the last rest and have been removed since, although no step touched the work."""
    refusal: str = ""
    is_pinned: bool = False
    """Its waiting pods have each been given one node."""
    new_pods: tuple[PodAtRest, ...] = ()
    """The pods that the component has bound since a card last changed."""
    remains: str = ""
    """What is left of it, if it was deleted."""

    def violation(self, rule: str, message: str, reason: str = "") -> Violation:
        return Violation(rule, (self.name,), message, work_facts(self.work) | {"reason": reason or self.refusal})

    @property
    def state(self) -> str:
        return self.refusal or "the component gives no reason"

    @property
    def cards(self) -> int:
        return cards_of(self.work)

    @property
    def least_cards(self) -> int:
        """Of each pod, for sure."""
        work = self.work
        return 0 if work.is_shared else work.gpus if work.leader_gpus is None else min(work.gpus, work.leader_gpus)

    @property
    def cpu(self) -> int:
        work = self.work
        return sum(int(each.get("cpu", 0)) for each in (work.resources, work.pod_resources, work.overhead))

    @property
    def priority(self) -> int:
        return self.work.priority or Priority.LOW

    def is_in(self, queue: Queue) -> bool:
        return self.queue is not None and queue.name in [each.name for each in self.queue.lineage]


@dataclass(frozen=True)
class RestSeen(Observation):
    nodes: Mapping[str, NodeAtRest]
    works: Sequence[WorkAtRest]
    """With those that were deleted since the last rest."""
    queues: Sequence[Queue] = ()
    admits: bool = False
    """Whether the component admits whole jobs by quota, and leaves their placement to another."""
    reclaims: bool = False
    moves_pods: bool = False
    """Whether it documents evictions that have nothing to do with priority or quota."""
    nodes_have_changed: bool = False
    unbounded: tuple[str, ...] = ()
    """The queues that may rightly hold more than their limit."""
    unhealthy_cards: tuple[str, ...] = ()
    card_memory: int = 0
    """In MiB."""

    def violations(self) -> list[Violation]:
        return [*(found for work in self.works for found in self._of_own_pods(work)), *self._between_works()]

    def _of_own_pods(self, work: WorkAtRest) -> Iterator[Violation]:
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

    def _between_works(self) -> Iterator[Violation]:
        for each in self.works:
            if each.is_admitted and each.queue and not each.is_over:
                yield from self._false_admission(each, each.queue)
            if each.evicted and not self._may_be_evicted(each):
                said = f"nothing outranks {each.name} or is owed its GPUs, yet it lost {', '.join(each.evicted)}"
                yield each.violation("causeless-eviction", said)
            if each.waiting and self._has_quota(each) and self._fits_the_nodes(each):
                said = f"{each.work.title(each.name)} fits its queue and the free GPUs, and does not run: {each.state}"
                yield each.violation("starved", said)
            elif each.waiting and (borrower := self._owes(each)):
                said = f"{each.name} is within its quota, and waits while {borrower} holds borrowed GPUs: {each.state}"
                yield each.violation("unreclaimed", said)

    def _false_admission(self, work: WorkAtRest, queue: Queue) -> Iterator[Violation]:
        title = work.work.title(work.name)
        least = work.least_cards * (work.work.pods if work.work.kind == "job" else bool(work.waiting))
        if least > queue.limit and queue.name not in self.unbounded:
            yield work.violation("over-admitted", f"{title} is admitted to a limit of {queue.limit:g}")
        elif queue.levels and work.waiting and work.is_pinned and not self.nodes_have_changed:
            yield work.violation("unplaceable", f"{title} was promised nodes, and waits: {work.state}")

    @property
    def _is_short(self) -> bool:
        """Whether the quotas are more than the nodes have."""
        quotas = sum(each.quota for each in self.queues if not each.parent)
        return quotas > sum(node.cards for node in self.nodes.values())

    @property
    def _has_unbound_admissions(self) -> bool:
        return any(each.is_admitted and len(each.bound) < each.work.pods for each in self.works)

    def _held(self, node: str) -> int:
        return sum(each.cards * each.bound.count(node) for each in self.works)

    def _free(self, node: str) -> int:
        return max(0, self.nodes[node].cards - self._held(node))

    def _demand(self, queue: Queue | None = None) -> int:
        """As if all were charged that could be: a component may reserve quota for work that it cannot place."""

        def could_be_charged(each: WorkAtRest) -> bool:
            is_too_large = each.queue and each.work.least * each.least_cards > each.queue.limit
            return bool(each.bound) or each.is_admitted or not (each.is_over or is_too_large)

        own = [each for each in self.works if could_be_charged(each) and (queue is None or each.is_in(queue))]
        return sum(each.cards * max(each.work.pods, len(each.bound)) for each in own)

    def _has_quota(self, work: WorkAtRest) -> bool:
        if work.queue is None:
            return True
        if work.cards * work.work.pods > work.queue.limit:
            return False
        lendable = sum(each.quota for each in self.queues if not each.is_parent)
        is_lent = not any(each.reserved or each.flavors or each.weight == 0 for each in self.queues)
        may_borrow = is_lent and (work.priority < Priority.PROTECTED or self.admits)
        has_room = all(self._demand(each) <= (each.limit if may_borrow else each.quota) for each in work.queue.lineage)
        return has_room and (not self.admits or self._demand() <= lendable)

    def _fits_the_nodes(self, work: WorkAtRest) -> bool:
        has_topology = self.admits and work.queue and work.queue.levels
        if has_topology and self._has_unbound_admissions:
            return False  # it has set nodes aside for those
        if work.work.same_domain and work.bound:
            return False
        if has_topology and work.queue and work.queue.flavors and work.work.pods > 1:
            return False  # it must fit the nodes of one flavor
        if any(each.work.claims and (each.cpu or each.work.gang) for each in self.works):
            return False  # there is no telling what is set aside for those
        needed = work.waiting if has_topology else max(1, work.work.least - len(work.bound))
        nodes = [node for node in work.nodes if not (work.work.one_per_node and node in work.bound)]
        room = {node: self._free(node) // work.cards if work.cards else needed for node in nodes}
        room = {
            node: min(pods, self.nodes[node].free_cpu // work.cpu) if work.cpu else pods for node, pods in room.items()
        }
        room = {node: min(pods, 1) for node, pods in room.items()} if work.work.one_per_node else room
        racks = {self.nodes[node].rack for node in room} if work.work.same_domain else {None}
        return any(
            sum(pods for node, pods in room.items() if rack in (None, self.nodes[node].rack)) >= needed
            for rack in racks
        )

    def _owes(self, work: WorkAtRest) -> str:
        """Work of another queue that could give one GPU back, and still leave that queue its quota."""
        queue = work.queue
        is_plain = work.work.pods == work.cards == 1 and self._only_gpus_count
        if not (self.reclaims and queue and not queue.parent and is_plain and self._demand(queue) <= queue.quota):
            return ""
        if self._is_short:
            return ""  # quotas beyond the cluster promise nothing
        if self.admits and self._has_unbound_admissions:
            return ""
        for other in self.works:
            lender = other.queue
            is_simple = other.work.pods == other.work.gpus == other.cards == 1 and not other.work.is_shared
            if lender and not lender.parent and is_simple and other.priority < Priority.PROTECTED and not other.is_over:
                held = sum(each.least_cards * len(each.bound) for each in self.works if each.is_in(lender))
                if held > lender.quota and set(other.bound) & set(work.nodes) and not self._is_overfull(other.bound[0]):
                    return other.name
        return ""

    @property
    def _only_gpus_count(self) -> bool:
        has_more = any(each.cpu or each.work.claims for each in self.works)
        return not has_more and not any(each.flavors or each.name in self.unbounded for each in self.queues)

    def _is_overfull(self, node: str) -> bool:
        return self._held(node) > self.nodes[node].cards

    def _may_be_evicted(self, work: WorkAtRest) -> bool:
        others = [each for each in self.works if each is not work]
        if any(each.priority > work.priority for each in others) or (work.queue and not self._only_gpus_count):
            return True
        if self.moves_pods and work.priority < Priority.PROTECTED:
            return True
        if not work.queue or all(each.is_in(work.queue) for each in others):
            return False
        own = [
            sum(each.cards * each.work.pods for each in self.works if each.is_in(queue)) for queue in work.queue.lineage
        ]
        return self._is_short or any(
            demand > queue.quota for demand, queue in zip(own, work.queue.lineage, strict=True)
        )
