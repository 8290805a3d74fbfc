"""Cards that are divided or renamed: what NVIDIA's device plugin offers of them, and how its labels describe them.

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

_STRATEGIES = {MIG.layout: "mixed", MIG_SINGLE.layout: "single"}
_SHARING = {TIME_SLICED.layout: "time-slicing", RENAMED.layout: "time-slicing", MPS.layout: "mps"}
_PROFILE_LABELS = ("count", "memory", "product", "slices.gi")
_NO_LABELS: dict[str, str | None] = dict.fromkeys(
    [mig.STRATEGY_LABEL, whole.MIG_CONFIG_LABEL, whole.REPLICAS_LABEL, whole.SHARING_LABEL]
    + [f"{mig.resource(name)}.{key}" for name in mig.PROFILES for key in _PROFILE_LABELS]
)


def with_devices(hardware: Hardware, count: int) -> Hardware:
    """Returns hardware with this many devices on the fewest cards. Time slices use two cards if they divide evenly."""
    if hardware.layout in _STRATEGIES:
        model = model_of(hardware)
        per_card = len(mig.GEOMETRIES[model][mig.USUAL].starts)
        sizes = [min(per_card, count - first) for first in range(0, count, per_card)]
        return partitioned(hardware, [[mig.USUAL] * size for size in sizes], model)
    if hardware.layout in _SHARING and count:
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
    if hardware.layout not in (*_STRATEGIES, *_SHARING):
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
            found[resource][f"MIG-{card.uuid.removeprefix('GPU-')}-{index}"] = card.healthy
        slices = [f"{card.uuid}::{index}" for index in range(hardware.replicas)]
        for device in slices if hardware.layout in _SHARING else [] if card.instances else [card.uuid]:
            found[names.get(hardware.layout, whole.NVIDIA)][device] = card.healthy
    return dict(found)


def labels(hardware: Hardware) -> dict[str, str | None]:
    """Returns the labels that GPU feature discovery would set."""
    product = hardware.product.replace(" ", "-")
    found = {"count": len(hardware.cards), "memory": hardware.memory, "product": product}
    described = _NO_LABELS | {whole.DRIVER_LABEL: hardware.driver} | _prefixed(whole.NVIDIA, found)
    if sharing := _SHARING.get(hardware.layout):
        described |= {whole.SHARING_LABEL: sharing, whole.REPLICAS_LABEL: str(hardware.replicas)}
        described |= {} if hardware.layout == RENAMED.layout else {whole.PRODUCT_LABEL: f"{product}-SHARED"}
    if strategy := _STRATEGIES.get(hardware.layout):
        described |= {mig.STRATEGY_LABEL: strategy, whole.MIG_CONFIG_LABEL: "custom"}
        instances = [name for card in hardware.cards for name in card.instances]
        for profile in map(mig.GEOMETRIES[model_of(hardware)].__getitem__, set(instances)):
            facts = (instances.count(profile.name), profile.memory, f"{product}-MIG-{profile.name}", profile.compute)
            own = dict(zip(_PROFILE_LABELS, facts, strict=True))
            if strategy == "mixed":
                described |= _prefixed(mig.resource(profile.name), own)
            else:
                described |= _prefixed(whole.NVIDIA, {key: own[key] for key in found})
    return described


def _prefixed(resource: str, facts: dict[str, object]) -> dict[str, str | None]:
    return {f"{resource}.{key}": str(value) for key, value in facts.items()}


def model_of(hardware: Hardware) -> str:
    """Returns the model whose MIG geometry applies. A card that cannot do MIG becomes an H100."""
    return "a100" if hardware.product == PROFILES["a100"].product else "h100"
