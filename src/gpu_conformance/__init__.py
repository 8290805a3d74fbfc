"""Checks that a Kubernetes GPU stack hands out GPUs correctly. The names here are what a check imports."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpu_conformance.kube.waits import consistently, eventually
    from gpu_conformance.model.features import Ability, Feature
    from gpu_conformance.model.work import SHOW_CARDS, DeviceRequest, Priority, Work

__all__ = ["SHOW_CARDS", "Ability", "DeviceRequest", "Feature", "Priority", "Work", "consistently", "eventually"]


def __getattr__(name: str) -> object:
    # The imports are lazy, so that the command line starts without these modules.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (importlib.import_module(f"{__name__}.{path}") for path in ("model.features", "model.work", "kube.waits"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
