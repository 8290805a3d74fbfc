"""A fake node's hardware. It is kept in an annotation, so that a check changes it through the Kubernetes API."""

import functools
import json
import uuid
from dataclasses import asdict, dataclass, replace
from typing import Self

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

HARDWARE = "gpu-conformance.io/hardware"
POOL = "gpu-conformance.io/pool"
ADDED_TAINT = "gpu-conformance.io/added-taint"
"""The annotation that names the key of a NoSchedule taint which the settings did not ask for."""
NODE_IMAGE = "node-image"
OS_ID, OS_VERSION = "ubuntu", "22.04"
CUDA = "13.0"
STUCK_FABRIC = "In Progress"
NO_FABRIC = "N/A"


@dataclass(frozen=True)
class Profile:
    product: str
    memory: int
    fabric: str


PROFILES = {
    "h100": Profile("NVIDIA H100 80GB HBM3", 81559, "Completed"),
    "b200": Profile("NVIDIA B200", 183359, "Completed"),
    "a100": Profile("NVIDIA A100-SXM4-40GB", 40960, NO_FABRIC),
    "t4": Profile("Tesla T4", 15360, NO_FABRIC),
}


@dataclass(frozen=True)
class Card:
    uuid: str
    bus: str
    healthy: bool = True
    instances: tuple[str, ...] = ()  # MIG profiles
    has_mig_enabled: bool = False  # even without instances

    @property
    def is_in_mig_mode(self) -> bool:
        return self.has_mig_enabled or bool(self.instances)

    @property
    def address(self) -> str:
        """The PCI address as the kernel writes it."""
        return self.bus[4:].lower()

    def instance_uuid(self, index: int) -> str:
        return f"MIG-{uuid.uuid5(uuid.NAMESPACE_OID, f'{self.uuid}/{index}')}"


@dataclass(frozen=True)
class Hardware:
    node: str
    product: str
    memory: int  # MiB on each card
    fabric: str
    plugin: str = NODE_IMAGE  # the node agent that advertises the cards
    cards: tuple[Card, ...] = ()
    driver: str = "580.126.20"
    failing_validation: str | None = None
    has_os_labels: bool = True
    allocation_fails: bool = False
    resources: tuple[tuple[str, str], ...] = ()  # overrides of a stand-in node's CPU, memory and so on
    layout: str = ""  # see `layouts`; empty for whole cards as `nvidia.com/gpu`
    replicas: int = 1  # time slices of each card
    resource: str = ""  # for the layout `named`
    splits_by_mig: bool = False
    """Whether a device plugin that shares cards does so by creating MIG instances on demand."""
    edits: tuple[tuple[str, str], ...] = ()
    """Text replacements, each applied once to a probe's output, that simulate hardware faults."""
    pulls_images: bool = True
    xids: tuple[tuple[int, int], ...] = ()
    """The Xids that the driver has reported so far, each after its card's slot. Only real node agents see them."""
    labels: tuple[tuple[str, str], ...] = ()
    """NVIDIA's labels that the settings give the node."""

    @classmethod
    def of_profile(cls, node: str, profile: str, gpus: int) -> Self:
        return cls(node, **asdict(PROFILES[profile])).with_cards(gpus)

    def with_cards(self, count: int) -> Self:
        """Returns a copy with this many cards. A slot always has the same UUID, so a lost card comes back as itself."""
        cards = (
            Card(f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, f'{self.node}/{slot}')}", f"00000000:{0x18 + 3 * slot:02X}:00.0")
            for slot in range(count)
        )
        return replace(self, cards=tuple(cards))

    def with_unhealthy(self, count: int) -> Self:
        return replace(self, cards=tuple(replace(card, healthy=slot >= count) for slot, card in enumerate(self.cards)))

    @property
    def failing_step(self) -> str | None:
        """The validation step that fails, if any. CUDA cannot start before the fabric is complete."""
        return self.failing_validation or ("cuda" if self.fabric == STUCK_FABRIC else None)

    def edited(self, printed: str) -> str:
        return functools.reduce(lambda text, edit: text.replace(*edit, 1), self.edits, printed)

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))


@functools.lru_cache(maxsize=2048)
def parse(text: str) -> Hardware:
    fields = json.loads(text)
    cards = tuple(Card(**card | {"instances": tuple(card.get("instances", ()))}) for card in fields["cards"])
    pairs = {key: tuple(map(tuple, fields.get(key, ()))) for key in ("resources", "edits", "xids", "labels")}
    return Hardware(**fields | pairs | {"cards": cards})


def hardware_of(node: Obj) -> Hardware | None:
    text = objects.annotations(node).get(HARDWARE)
    return parse(text) if text else None


def own_taints(node: Obj) -> list[Obj]:
    """Returns the node's taints, without the one that the suite added."""
    added = (objects.annotations(node).get(ADDED_TAINT), "NoSchedule")
    taints = objects.dig(node, "spec", "taints", default=())
    return [taint for taint in taints if (taint["key"], taint["effect"]) != added]
