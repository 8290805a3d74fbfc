"""Cards that are divided or renamed: what NVIDIA's device plugin offers of them.

A check counts devices, which are then MIG instances or time slices.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace

from gpu_conformance.devices import mig, whole
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.selectable import MIG, MIG_SINGLE, MPS, NAMED, RENAMED, TIME_SLICED
from gpu_conformance.errors import CannotRun
from gpu_conformance.fakenode.inventory import PROFILES, Hardware

STRATEGIES = {MIG.layout: "mixed", MIG_SINGLE.layout: "single"}
SHARING = {TIME_SLICED.layout: "time-slicing", RENAMED.layout: "time-slicing", MPS.layout: "mps"}


def with_devices(hardware: Hardware, count: int) -> Hardware:
    """Returns hardware with this many devices on the fewest cards. Time slices use two cards if they divide evenly."""
    if hardware.layout in STRATEGIES:
        model = model_of(hardware)
        per_card = len(mig.GEOMETRIES[model][mig.USUAL].starts)
        sizes = [min(per_card, count - first) for first in range(0, count, per_card)]
        return partitioned(hardware, [[mig.USUAL] * size for size in sizes], model)
    if hardware.layout in SHARING and count:
        cards = 2 if count >= 4 and count % 2 == 0 else 1
        return replace(hardware, replicas=count // cards).with_cards(cards)
    return hardware.with_cards(count)


def partitioned(hardware: Hardware, cards: Sequence[Sequence[str]], model: str) -> Hardware:
    """Returns hardware with these MIG instances on each card. A card with none stays whole."""
    for instances in cards:
        mig.require_fit(model, instances)
    bare = replace(hardware, **asdict(PROFILES[model])).with_cards(len(cards))
    split = (replace(card, instances=tuple(names)) for card, names in zip(bare.cards, cards, strict=True))
    return replace(bare, cards=tuple(split))


def with_unhealthy(hardware: Hardware, count: int) -> Hardware:
    """Fails `count` devices. A card fails with all its devices, so the last cards must hold exactly that many."""
    if hardware.layout not in (*STRATEGIES, *SHARING):
        return hardware.with_unhealthy(count)
    cards, left = list(hardware.cards), count
    for index in reversed(range(len(cards))):
        cards[index] = replace(cards[index], healthy=left <= 0)
        left -= 0 if cards[index].healthy else len(cards[index].instances) or hardware.replicas
    if left:
        raise CannotRun(f"with {hardware.layout}, a card fails with all its devices, so {count} cannot fail alone")
    return replace(hardware, cards=tuple(cards))


def offers(hardware: Hardware) -> dict[str, dict[str, bool]]:
    """Returns the health of each device by its id, for each resource."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    names = {RENAMED.layout: RENAMED.resource, NAMED: hardware.resource}
    for card in hardware.cards if hardware.layout != DRA.layout else ():
        for index, profile in enumerate(card.instances):
            resource = mig.resource(profile) if hardware.layout == MIG.layout else whole.NVIDIA
            found[resource][card.instance_uuid(index)] = card.healthy
        slices = [f"{card.uuid}::{index}" for index in range(hardware.replicas)]
        for device in slices if hardware.layout in SHARING else [] if card.is_in_mig_mode else [card.uuid]:
            found[names.get(hardware.layout, whole.NVIDIA)][device] = card.healthy
    return dict(found)


def model_of(hardware: Hardware) -> str:
    """Returns the model whose MIG geometry applies. A card that cannot do MIG becomes an H100."""
    return "a100" if hardware.memory == PROFILES["a100"].memory else "h100"
