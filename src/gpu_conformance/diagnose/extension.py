"""What a component adds to a snapshot. It is `EXTENSION` in the module `diagnosis.py` beside the adapter's module."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import urllib3

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose.scalars import message
from gpu_conformance.diagnose.snapshot import Gap, Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube.api import Api, ApiError, Unreachable
from gpu_conformance.kube.kinds import Obj

PROXY_SECONDS = 5.0


@dataclass(frozen=True)
class Extension:
    shapes: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The fields to keep of each type, by `Kind.group`. A type that already has a shape keeps it."""
    annotations: str = ""
    """A regular expression for the start of the annotation keys to keep."""
    label_selectors: dict[str, str] = field(default_factory=dict)
    """The label selectors with which types in `shapes` are listed on a live cluster."""
    fetch: Callable[[Api, Snapshot], None] | None = None
    """Reads more from a live cluster, after the objects are listed. It must send only GET requests."""
    admission_type: str = ""
    """The type whose objects explain why the component holds a pod with a scheduling gate."""
    queues_of: Callable[[View, Obj], list[Obj | None]] | None = None
    """Returns the queues that an object is in, for a component that has no `pod_groups`."""


@functools.cache
def extensions() -> list[Extension]:
    packages = [sys.modules[adapter.__module__].__package__ for adapter in registry.adapters().values()]
    names = [f"{package}.diagnosis" for package in dict.fromkeys(packages) if package]
    modules = [importlib.import_module(name) for name in names if importlib.util.find_spec(name)]
    return [module.EXTENSION for module in modules if hasattr(module, "EXTENSION")]


def read_from_pod(api: Api, snapshot: Snapshot, what: str, path: str, **query: object) -> str:
    """A failure is only a gap: the request goes on to a node, which may be down or forbidden to the user."""
    try:
        return api.proxied_text(path, PROXY_SECONDS, **query)
    except (ApiError, Unreachable, urllib3.exceptions.HTTPError) as error:
        snapshot.gaps.append(Gap(what, message(str(error)), harmless=True))
        return ""
