"""Checks that a Kubernetes GPU stack hands out GPUs correctly. The names here are what a check imports."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpu_conformance.kube.waits import consistently, eventually
    from gpu_conformance.model.features import Ability, Feature
    from gpu_conformance.model.work import SHOW_CARDS, DeviceRequest, Priority, Work

__all__ = ["SHOW_CARDS", "Ability", "DeviceRequest", "Feature", "Priority", "Work", "consistently", "eventually"]

_HOMES = {
    "Ability": "model.features",
    "Feature": "model.features",
    "consistently": "kube.waits",
    "eventually": "kube.waits",
}


def __getattr__(name: str) -> object:
    # Lazy, so that the command line starts without these modules.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'model.work')}"), name)
