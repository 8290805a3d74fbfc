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
_OF_A_PROFILE = ("count", "memory", "product", "slices.gi")
_NO_LABELS: dict[str, str | None] = dict.fromkeys(
    [mig.STRATEGY_LABEL, whole.MIG_CONFIG_LABEL, whole.REPLICAS_LABEL, whole.SHARING_LABEL]
    + [f"{mig.resource(name)}.{key}" for name in mig.PROFILES for key in _OF_A_PROFILE]
)


def with_devices(hardware: Hardware, count: int) -> Hardware:
    """As few cards as give this many devices; but two for time slices, where they divide evenly."""
    if hardware.layout in _STRATEGIES:
        each = len(mig.GEOMETRIES[model := model_of(hardware)][mig.USUAL].starts)
        return partitioned(hardware, [[mig.USUAL] * min(each, count - at) for at in range(0, count, each)], model)
    if hardware.layout in _SHARING and count:
        cards = 2 if count >= 4 and count % 2 == 0 else 1
        return replace(hardware, replicas=count // cards).with_cards(cards)
    return hardware.with_cards(count)


def partitioned(hardware: Hardware, cards: Sequence[Sequence[str]], model: str) -> Hardware:
    """With these MIG instances on each card. A card with none stays whole."""
    for instances in cards:
        mig.require_fit(model, instances)
    bare = replace(hardware, **asdict(PROFILES[model])).with_cards(len(cards))
    return replace(bare, cards=tuple(replace(card, instances=(*cards[at],)) for at, card in enumerate(bare.cards)))


def with_unhealthy(hardware: Hardware, count: int) -> Hardware:
    """A card fails with all its devices. So these are the last cards, and must have just this many."""
    if hardware.layout not in (*_STRATEGIES, *_SHARING):
        return hardware.with_unhealthy(count)
    cards, left = list(hardware.cards), count
    for at in reversed(range(len(cards))):
        cards[at] = replace(cards[at], healthy=left <= 0)
        left -= 0 if cards[at].healthy else len(cards[at].instances) or hardware.replicas
    if left:
        raise CannotRun(f"with {hardware.layout}, a card fails with all its devices, so {count} cannot fail alone")
    return replace(hardware, cards=tuple(cards))


def offers(hardware: Hardware) -> dict[str, dict[str, bool]]:
    """By resource: each device's id and health."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    names = {RENAMED.layout: RENAMED.resource, NAMED: hardware.resource}
    for card in hardware.cards if hardware.layout != DRA.layout else ():
        for at, profile in enumerate(card.instances):
            resource = mig.resource(profile) if hardware.layout == MIG.layout else whole.NVIDIA
            found[resource][f"MIG-{card.uuid.removeprefix('GPU-')}-{at}"] = card.healthy
        slices = [f"{card.uuid}::{at}" for at in range(hardware.replicas)]
        for device in slices if hardware.layout in _SHARING else [] if card.instances else [card.uuid]:
            found[names.get(hardware.layout, whole.NVIDIA)][device] = card.healthy
    return dict(found)


def labels(hardware: Hardware) -> dict[str, str | None]:
    """Those of GPU feature discovery."""
    product = hardware.product.replace(" ", "-")
    found = {"count": len(hardware.cards), "memory": hardware.memory, "product": product}
    described = _NO_LABELS | {whole.DRIVER_LABEL: hardware.driver} | _under(whole.NVIDIA, found)
    if sharing := _SHARING.get(hardware.layout):
        described |= {whole.SHARING_LABEL: sharing, whole.REPLICAS_LABEL: str(hardware.replicas)}
        described |= {} if hardware.layout == RENAMED.layout else {whole.PRODUCT_LABEL: f"{product}-SHARED"}
    if strategy := _STRATEGIES.get(hardware.layout):
        described |= {mig.STRATEGY_LABEL: strategy, whole.MIG_CONFIG_LABEL: "custom"}
        instances = [name for card in hardware.cards for name in card.instances]
        for profile in map(mig.GEOMETRIES[model_of(hardware)].__getitem__, set(instances)):
            facts = (instances.count(profile.name), profile.memory, f"{product}-MIG-{profile.name}", profile.compute)
            own = dict(zip(_OF_A_PROFILE, facts, strict=True))
            if strategy == "mixed":
                described |= _under(mig.resource(profile.name), own)
            else:
                described |= _under(whole.NVIDIA, {key: own[key] for key in found})
    return described


def _under(resource: str, facts: dict[str, object]) -> dict[str, str | None]:
    return {f"{resource}.{key}": str(value) for key, value in facts.items()}


def model_of(hardware: Hardware) -> str:
    """A card that cannot do MIG becomes an H100."""
    return "a100" if hardware.product == PROFILES["a100"].product else "h100"
