"""The labels of GPU feature discovery: those that it would set, and those that the real one has written."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path

from gpu_conformance.devices import mig, whole
from gpu_conformance.devices.selectable import MPS, RENAMED
from gpu_conformance.fakenode import layouts, products
from gpu_conformance.fakenode.inventory import CUDA, PROFILES, Hardware

FEATURES = "/etc/kubernetes/node-feature-discovery/features.d"
_PREFIX = "nvidia.com/"
NOT_SIMULATED = (f"{_PREFIX}gfd.timestamp", f"{_PREFIX}gpu.machine")
_SHARED_FACTS = ("count", "memory", "product", "replicas", "sharing-strategy")
_OF_LAYOUT = (whole.DRIVER_LABEL, mig.STRATEGY_LABEL, *(f"{whole.NVIDIA}.{fact}" for fact in _SHARED_FACTS))
"""The labels that schedulers and checks rely on. The settings cannot override them."""
Labels = dict[str, str | None]  # None removes a label


@functools.lru_cache(maxsize=2048)
def simulated(hardware: Hardware) -> Labels:
    """The result is cached, so do not modify it."""
    given = {key: text for key, text in hardware.labels if key in _no_labels() and key not in _OF_LAYOUT}
    return _no_labels() | {_PREFIX + key: str(value) for key, value in _facts(hardware).items()} | given


def written(node_root: Path) -> Labels:
    """Returns the labels that NFD would take from the real feature discovery's file, or nothing without one."""
    with contextlib.suppress(FileNotFoundError):
        lines = (node_root / FEATURES.lstrip("/") / "gfd").read_text().splitlines()
        return _no_labels() | dict(line.partition("=")[::2] for line in lines)
    return {}


def _facts(hardware: Hardware) -> dict[str, object]:
    generation, sharing = products.generation_of(hardware.product), layouts.SHARING.get(hardware.layout)
    strategy, product = layouts.STRATEGIES.get(hardware.layout, "single"), hardware.product.replace(" ", "-")
    has_whole_card = not all(card.is_in_mig_mode for card in hardware.cards)
    own = {"count": len(hardware.cards), "memory": hardware.memory, "mode": "compute"}
    own |= {"product": f"{product}-SHARED" if sharing and hardware.layout != RENAMED.layout else product}
    own |= {"replicas": hardware.replicas if sharing else int(has_whole_card), "sharing-strategy": sharing or "none"}
    if generation is not products.UNKNOWN:
        own |= {"family": generation.family} | _under("compute", _parts(*generation.compute))
    facts = _under("gpu", own) | _versions(hardware) | {"mig.strategy": strategy, "vgpu.present": "false"}
    facts["mig.capable"] = str(generation.has_mig).lower()
    if hardware.layout != MPS.layout:  # `true` would make gpu-operator start the MPS daemon, which is not simulated
        facts["mps.capable"] = "false"
    instances = [name for card in hardware.cards for name in card.instances]
    for profile in map(mig.GEOMETRIES[layouts.model_of(hardware)].__getitem__, set(instances)):
        of_profile = _instance_facts(profile, product, instances.count(profile.name))
        facts |= _under(f"mig-{profile.name}" if strategy == "mixed" else "gpu", of_profile)
    return facts


def _instance_facts(profile: mig.Profile, product: str, count: int) -> dict[str, object]:
    shared = (count, profile.memory, f"{product}-MIG-{profile.name}", 1, "none")
    slices = {"slices.gi": profile.compute, "slices.ci": profile.compute}
    return {**dict(zip(_SHARED_FACTS, shared, strict=True)), **slices, **products.engines(profile)}


def _versions(hardware: Hardware) -> dict[str, object]:
    major, minor, revision = [*hardware.driver.split("."), "", ""][:3]
    driver, runtime = _parts(major, minor), _parts(*CUDA.split("."))
    return (
        _under("cuda.driver", driver | {"rev": revision})
        | _under("cuda.driver-version", driver | {"revision": revision, "full": hardware.driver})
        | _under("cuda.runtime", runtime)
        | _under("cuda.runtime-version", runtime | {"full": CUDA})
    )


def _parts(major: object, minor: object) -> dict[str, object]:
    return {"major": major, "minor": minor}


def _under(prefix: str, facts: Mapping[str, object]) -> dict[str, object]:
    return {f"{prefix}.{key}": value for key, value in facts.items()}


@functools.cache
def _no_labels() -> Labels:
    """Returns every label that feature discovery may have set earlier."""
    of_instances = _instance_facts(mig.GEOMETRIES["h100"][mig.USUAL], "", 0)
    keys = [*_facts(Hardware("", PROFILES["h100"].product, 0, ""))]
    keys += [f"{name}.{key}" for name in ("gpu", *(f"mig-{own}" for own in mig.PROFILES)) for key in of_instances]
    return dict.fromkeys([*(_PREFIX + key for key in keys), *NOT_SIMULATED])
