"""Reads `--stack`."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gpu_conformance.errors import BadInput
from gpu_conformance.settings import MINOR_PATTERN, VERSION_PATTERN
from gpu_conformance.settings import STOCK as STOCK
from gpu_conformance.text import nearest
from gpu_conformance.versions import with_v


@dataclass(frozen=True)
class Stack:
    versions: dict[str, str | None]
    """The components in the order of installation, each with the version that the user named, if any."""
    named: bool


def parse_stack(text: str | None, components: Collection[str]) -> Stack:
    if text is None:
        return Stack(dict.fromkeys(components), named=False)
    versions: dict[str, str | None] = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        name, equals, version = map(str.strip, entry.partition("="))
        if name not in components:
            raise BadInput(f"--stack: unknown component {name!r}; {nearest(name.lower(), components)}")
        if name in versions:
            raise BadInput(f"--stack: {name} is named twice")
        is_minor = name == STOCK and re.fullmatch(MINOR_PATTERN, version)
        if equals and not is_minor and not re.fullmatch(VERSION_PATTERN, version):
            raise BadInput(f"--stack: {version!r} is not a version of {name}; write it like {name}=v1.2.3")
        versions[name] = with_v(version) if equals else None
    if not versions:
        raise BadInput(f"--stack names no component; choose from {', '.join(components)}")
    return Stack({name: versions.get(name) for name in components if name in {*versions, STOCK}}, named=True)
