"""The interface of a device scheme, and the values that it answers with."""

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
    """Of one card: memory in MiB, cores in percent, and the containers that use it."""

    memory: float = 0
    cores: float = 0
    sharers: float = 0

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
    gpus: int = 0
    """Healthy cards."""
    memory: int = 0
    """The MiB of the smallest card, where the node says."""
    cards: tuple[Card, ...] | None = None
    """Where the node names its cards. Empty where their record cannot be read."""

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
    """What a pod holds once it is bound."""

    resource: str
    count: float
    """Of the resource, as the kubelet counts it."""
    gpus: float
    """In cards, as a queue counts it."""
    shares: Mapping[str, Share] = field(default_factory=dict)
    """By card."""
    nodes_named: Mapping[str, str] = field(default_factory=dict)
    """The annotations that name its node."""
    is_placeholder: bool = False
    """It keeps a card for other pods, which count by themselves."""
    is_estimate: bool = False
    """Its `gpus` depend on how the scheduler rounds a card's memory."""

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
        # A card that the node has lost was like its others.
        usual = next(iter(sizes.values()), None) if named else None
        lost = [amount.memory / usual.memory for card, amount in amounts.items() if usual and card not in sizes]
        gpus = sum([*lost, *(share.memory for share in shares.values())]) if shares or lost else count
        return cls(resource, count, gpus, shares, {node_key: named} if named else {})


class Scheme(abc.ABC):
    name: str
    resource: str
    """The extended resource that counts cards."""
    more_resources: tuple[str, ...] = ()
    """Those that say how much of each card."""
    fake_plugin: str = ""
    """The device plugin that a fake node needs for it, where that is not the one that it has."""
    layout: str = ""
    """How that plugin must divide or name the cards: a value of `Hardware.layout`."""
    profile: str = ""
    """The one that its cases count towards, where that is not their check's."""
    most: float = math.inf
    """How many of its devices one container can have."""
    has_fractions: bool = False
    """Whether asking for a fraction of a card differs from asking for its memory."""

    @abc.abstractmethod
    def offer(self, node: Obj) -> Offer: ...

    def offer_in(self, cache: Cache, node: Obj) -> Offer:
        """For a scheme whose devices are published beside the node, and not on it."""
        return self.offer(node)

    def prerequisites(self, submission: Submission) -> list[Obj]:
        """The objects that the work's pods refer to."""
        return []

    @abc.abstractmethod
    def ask(self, template: Obj, work: Work, card_memory: int) -> None:
        """Writes the work's requests into its pod template. Raises CannotRun for one that it cannot express."""

    @abc.abstractmethod
    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        """None for a pod that is not of this scheme."""

    def ask_for_cards(self, template: Obj, work: Work) -> dict[str, str]:
        """Gives each container its number of cards, and returns the limits of the main one."""
        counts = cards_by_container(work)
        for container in objects.containers(template):
            if count := counts[container["name"]]:
                container["resources"]["limits"][self.resource] = str(count)
        limits: dict[str, str] = template["spec"]["containers"][0]["resources"]["limits"]
        return limits


class CardScheme(Scheme):
    """One whose scheduler fits pods card by card, in a way that a diagnosis can follow."""

    memory_resource: str

    @abc.abstractmethod
    def amounts(self, pod: Obj) -> dict[str, Amount]:
        """What the pod takes of each card right now."""

    @abc.abstractmethod
    def takes(self, card: Card, used: Amount, wanted: Mapping[str, float]) -> bool:
        """Whether a pod with these requests fits the card."""

    @abc.abstractmethod
    def is_locked(self, node: Obj) -> bool: ...
