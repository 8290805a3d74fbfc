"""The interface of a device scheme, and the values that its methods return."""

import abc
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Submission, Work


def cards_by_container(work: Work) -> dict[str, int]:
    more = {f"more-{index}": gpus for index, gpus in enumerate(work.more_containers)}
    return {"main": work.gpus, "init": work.init_gpus, "sidecar": work.sidecar_gpus} | more


@dataclass(frozen=True)
class Amount:
    memory: float = 0  # MiB of one card
    cores: float = 0  # percent
    sharers: float = 0  # containers

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.memory + other.memory, self.cores + other.cores, self.sharers + other.sharers)

    def peak(self, other: "Amount") -> "Amount":
        return Amount(max(self.memory, other.memory), max(self.cores, other.cores), max(self.sharers, other.sharers))


@dataclass(frozen=True)
class Card:
    uuid: str
    product: str
    size: Amount
    healthy: bool


@dataclass(frozen=True)
class Offer:
    gpus: int = 0  # only healthy ones
    memory: int = 0  # MiB on the smallest card, if the node reports it
    cards: tuple[Card, ...] | None = None
    """The individual cards, if the node lists them. It is empty if that list cannot be parsed."""

    @classmethod
    def of_cards(cls, cards: tuple[Card, ...], *, is_advertised: bool) -> "Offer":
        memory = int(min((card.size.memory for card in cards), default=0))
        return cls(sum(card.healthy for card in cards) if is_advertised else 0, memory, cards)


@dataclass(frozen=True)
class Share:
    """A pod's part of one card, as fractions of it."""

    memory: float
    cores: float = 0.0


@dataclass(frozen=True)
class Holding:
    resource: str
    count: float  # as the kubelet counts the resource
    gpus: float  # as a queue counts cards
    shares: Mapping[str, Share] = field(default_factory=dict)  # by the card's UUID
    nodes_named: Mapping[str, str] = field(default_factory=dict)  # by the annotation that names the node
    is_placeholder: bool = False
    """Whether the pod only reserves a card for other pods, which are counted separately."""
    is_estimate: bool = False
    """Whether `gpus` depends on how the scheduler rounds a card's memory."""

    @classmethod
    def of_amounts(
        cls, resource: str, pod: Obj, amounts: Mapping[str, Amount], cards: tuple[Card, ...], node_key: str
    ) -> "Holding":
        """Until a scheduler has given it cards of this node, a pod counts as holding whole ones."""
        sizes = {card.uuid: card.size for card in cards if card.size.memory}
        shares = {
            card: Share(amount.memory / sizes[card].memory, amount.cores / (sizes[card].cores or 100))
            for card, amount in amounts.items()
            if card in sizes
        }
        count, named = objects.pod_request(pod, resource), objects.annotations(pod).get(node_key)
        # Assume that a card which the node has lost had the same size as its others.
        usual = next(iter(sizes.values()), None) if named else None
        lost = [amount.memory / usual.memory for card, amount in amounts.items() if usual and card not in sizes]
        gpus = sum([*lost, *(share.memory for share in shares.values())]) if shares or lost else count
        return cls(resource, count, gpus, shares, {node_key: named} if named else {})


class Scheme(abc.ABC):
    name: str
    resource: str
    more_resources: tuple[str, ...] = ()
    """The extended resources that request a part of each card."""
    fake_plugin: str = ""
    """The device plugin that a fake node needs for this scheme, if not the default one."""
    layout: str = ""
    """How that plugin must divide or name the cards: a value of `Hardware.layout`."""
    profile: str = ""
    """The conformance profile that the scheme's cases count towards, if not their check's own."""
    most: float = math.inf  # devices for one container
    has_fractions: bool = False
    """Whether asking for a fraction of a card differs from asking for its memory."""

    @abc.abstractmethod
    def offer(self, node: Obj) -> Offer: ...

    def offer_in(self, cache: Cache, node: Obj) -> Offer:
        """Like `offer`, but also finds devices that are published in other objects, such as ResourceSlices."""
        return self.offer(node)

    def prerequisites(self, submission: Submission) -> list[Obj]:
        """Returns the objects that the work's pods refer to."""
        return []

    @abc.abstractmethod
    def ask(self, template: Obj, work: Work, card_memory: int) -> None:
        """Writes the work's requests into its pod template. Raises CannotRun for one that it cannot express."""

    @abc.abstractmethod
    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        """Returns what the pod holds, or None if it does not use this scheme."""

    def ask_for_cards(self, template: Obj, work: Work) -> dict[str, str]:
        """Gives each container its number of cards, and returns the limits of the main one."""
        counts = cards_by_container(work)
        for container in objects.containers(template):
            if count := counts[container["name"]]:
                container["resources"]["limits"][self.resource] = str(count)
        limits: dict[str, str] = template["spec"]["containers"][0]["resources"]["limits"]
        return limits


class CardScheme(Scheme):
    """A scheme whose scheduler fits pods card by card, in a way that `diagnose` can reproduce."""

    memory_resource: str

    @abc.abstractmethod
    def amounts(self, pod: Obj) -> dict[str, Amount]:
        """Returns how much of each card the pod uses now."""

    @abc.abstractmethod
    def takes(self, card: Card, used: Amount, wanted: Mapping[str, float]) -> bool:
        """Whether a pod with these requests fits the card."""

    @abc.abstractmethod
    def is_locked(self, node: Obj) -> bool: ...
