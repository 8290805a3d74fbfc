"""Checks that a Kubernetes GPU stack hands out GPUs correctly. The names here are what a check imports."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpu_conformance.cluster.handle import Ability
    from gpu_conformance.cluster.waits import consistently, eventually
    from gpu_conformance.workloads.work import Feature, Priority, Work

__all__ = ["Ability", "Feature", "Priority", "Work", "consistently", "eventually"]

_HOMES = {"Ability": "cluster.handle", "consistently": "cluster.waits", "eventually": "cluster.waits"}


def __getattr__(name: str) -> object:
    # Lazy, so that the command line and the in-cluster agent start without these modules.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'workloads.work')}"), name)
