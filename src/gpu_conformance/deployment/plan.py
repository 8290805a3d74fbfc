"""What a run will deploy, and where. Nothing here starts a cluster."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from gpu_conformance.components import COMPONENTS
from gpu_conformance.errors import Unavailable
from gpu_conformance.limits import set_scale
from gpu_conformance.progress import say
from gpu_conformance.settings import Settings
from gpu_conformance.settings_file import read_settings
from gpu_conformance.sources.published import Release
from gpu_conformance.sources.resolve import resolve
from gpu_conformance.stack import Stack, parse_stack
from gpu_conformance.targets.base import LocalTarget


@dataclass(frozen=True)
class Request:
    """What the user asked for, checked."""

    target: str
    stack: Stack
    settings: Settings

    @classmethod
    def read(cls, target: str, stack: str | None, settings: Path | None) -> "Request":
        charts = [name for name in COMPONENTS if name != "kubernetes"]
        request = cls(target, parse_stack(stack, COMPONENTS), read_settings(settings, charts))
        set_scale(request.settings.time_scale)
        return request


@dataclass
class Plan:
    releases: dict[str, Release] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    """Why a component of the stack is left out."""


def local_target(name: str, *, check: bool = True) -> type[LocalTarget]:
    """`auto` is kind where a Docker engine answers."""
    from gpu_conformance.targets.embedded.target import Embedded
    from gpu_conformance.targets.kind.target import KindTarget

    if name == "auto" and not KindTarget.obstacle():
        return KindTarget
    target: type[LocalTarget] = KindTarget if name == "kind" else Embedded
    if check and (obstacle := target.obstacle()):
        raise Unavailable(obstacle + (", and no Docker engine answers" if name == "auto" else ""))
    return target


def obtain(request: Request, needed: Collection[str] | None = None) -> Plan:
    """Gets the charts and images. A green run must not hide a missing component, so in CI one is an error."""
    plan = Plan()
    for name, version in request.stack.versions.items():
        if name == "kubernetes":
            continue
        is_needed = needed is None or name in needed
        try:
            if is_needed or request.stack.named:
                plan.releases[name] = resolve(COMPONENTS[name](), version, request.settings)
        except Unavailable as error:
            if request.stack.named or os.environ.get("CI", "").lower() not in ("", "0", "false"):
                raise
            say(f"leaving out {name}: {error}")
            plan.absent[name] = str(error)
        if not is_needed:
            plan.releases.pop(name, None)
            plan.absent[name] = "none of its cases was selected"
    return plan
