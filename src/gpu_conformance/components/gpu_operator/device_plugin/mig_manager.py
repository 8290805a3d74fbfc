"""Divides a fake node's cards as MIG manager would, for a value of the label `nvidia.com/mig.config`."""

from dataclasses import replace

from gpu_conformance.devices import mig
from gpu_conformance.errors import BadInput, NotShown
from gpu_conformance.fakenode import layouts, products
from gpu_conformance.fakenode.inventory import Card, Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.yaml_file import parse_mapping

DISABLED = "all-disabled"
_PCI_IDS = {"h100": "0x233010DE", "a100": "0x20B010DE"}
_BALANCED = {"h100": {"1g.10gb": 2, "2g.20gb": 1, "3g.40gb": 1}, "a100": {"1g.5gb": 2, "2g.10gb": 1, "3g.20gb": 1}}


def configured(hardware: Hardware, name: str, manager_config: Obj) -> Hardware:
    """`manager_config` is `migManager.config` of the Helm values. Raises NotShown for what a fake card cannot be."""
    if name == DISABLED or not products.generation_of(hardware.product).has_mig:
        return hardware
    model, text = layouts.model_of(hardware), objects.text(manager_config, "data", "config.yaml")
    entries = objects.maps(parse_mapping(text, "migManager.config"), "mig-configs", name) or _built_in(name, model)
    try:
        cards = tuple(_divided(card, slot, entries, model) for slot, card in enumerate(hardware.cards))
    except BadInput as error:
        raise NotShown(f"the MIG configuration {name} cannot be applied to a fake card: {error}") from None
    return replace(hardware, cards=cards)


def _built_in(name: str, model: str) -> list[Obj]:
    most = {f"all-{it.name}": {it.name: len(it.starts)} for it in mig.GEOMETRIES[model].values()}
    known = most | {"all-enabled": {}, "all-balanced": _BALANCED[model]}
    if name not in known:
        raise NotShown(
            f"the MIG configuration {name} is not in migManager.config.data, or a built-in one of an {model}"
        )
    return [{"devices": "all", "mig-enabled": True, "mig-devices": known[name]}]


def _divided(card: Card, slot: int, entries: list[Obj], model: str) -> Card:
    for entry in entries:
        is_its_model = _PCI_IDS[model].lower() in str(entry.get("device-filter", _PCI_IDS[model])).lower()
        devices = entry.get("devices")
        if is_its_model and (devices == "all" or (isinstance(devices, list) and slot in devices)):
            instances = _instances(entry.get("mig-devices") or {}) if entry.get("mig-enabled") else ()
            mig.require_fit(model, instances)
            card = replace(card, has_mig_enabled=bool(entry.get("mig-enabled")), instances=instances)
    return card


def _instances(counts: object) -> tuple[str, ...]:
    if not isinstance(counts, dict) or any(count not in range(mig.COMPUTE_SLICES + 1) for count in counts.values()):
        raise BadInput(f"`mig-devices` must map each profile to a number of at most {mig.COMPUTE_SLICES}")
    return tuple(str(profile) for profile, count in counts.items() for _ in range(int(count)))
