"""The operations and the observed events of one case, in order, and their file."""

import functools
import inspect
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gpu_conformance.errors import BadInput
from gpu_conformance.model import operations
from gpu_conformance.model.operations import Operation
from gpu_conformance.model.violations import Violation
from gpu_conformance.text import decode, read_at_most

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
MAX_EVENTS = 20_000
"""A longer history is judged whole while its case runs, and saved only up to here."""
MAX_BYTES = 128 << 20


@dataclass(frozen=True)
class Start:
    component: str
    nodes: dict[str, int]
    """The GPUs of each node of the pool."""
    gang_seconds: float
    """How long a gang may stay part-bound."""
    format: int = FORMAT
    resource: str = ""
    """The name of the case's cards, where it comes from the settings."""


@dataclass(frozen=True)
class NodeSeen:
    node: dict[str, Any]
    is_gone: bool = False


@dataclass(frozen=True)
class PodSeen:
    pod: dict[str, Any]
    owner: Literal["case", "component", "other"]
    is_gone: bool = False
    was_there: bool = False
    """It is not a change, but the state in which the pod was first met."""


@dataclass(frozen=True)
class ClaimSeen:
    claim: dict[str, Any]
    is_gone: bool = False


@dataclass(frozen=True)
class Tick:
    """Time has passed with no other event."""


@dataclass(frozen=True)
class Event:
    at: float
    """Seconds from the start of the case."""
    what: Start | Operation | NodeSeen | PodSeen | ClaimSeen | Tick | Violation
    has_ended: bool = False
    """An operation has one event when it begins, and one when it has succeeded."""


History = Sequence[Event]
_OPERATIONS = [each for _, each in inspect.getmembers(operations, inspect.isclass) if issubclass(each, Operation)]
_TYPES: dict[str, type] = {
    each.__name__: each for each in (Start, NodeSeen, PodSeen, ClaimSeen, Tick, Violation, *_OPERATIONS)
}


def dumps(history: Iterable[Event]) -> str:
    """One JSON object on each line."""
    return "".join(json.dumps(_line(event), separators=(",", ":")) + "\n" for event in history)


def read(path: Path) -> list[Event]:
    data = read_at_most(path, MAX_BYTES, too_large=f"a history may have at most {MAX_BYTES >> 20} MiB")
    history = []
    for number, line in enumerate(decode(data).split("\n"), start=1):
        try:
            history += [_event(json.loads(line))] if line.strip() else []
        except (ValueError, LookupError, TypeError, RecursionError, BadInput):
            raise BadInput(f"{path}:{number}: this line is not an event of a history") from None
    if not history or not isinstance(start := history[0].what, Start):
        raise BadInput(f"{path}: not a history: its first line is no Start event")
    if start.format > FORMAT:
        raise BadInput(f"{path}: format {start.format} is newer than this release reads ({FORMAT})")
    return history


def _line(event: Event) -> dict[str, Any]:
    name = type(event.what).__name__
    what = _codec(name).dump_python(event.what, mode="json", exclude_defaults=name != "Start", warnings=False)
    return {"at": event.at, "type": name, "what": what} | ({"has_ended": True} if event.has_ended else {})


def _event(line: dict[str, Any]) -> Event:
    return Event(float(line["at"]), _codec(line["type"]).validate_python(line["what"]), bool(line.get("has_ended")))


@functools.cache
def _codec(name: str) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(_TYPES[name])
