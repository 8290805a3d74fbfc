"""The operations and the observed events of one case, in order, and their file."""

import functools
import inspect
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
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
    events: int = 0
    """How many events the whole history has. Set when it is saved, so that a shorter file is known to be cut."""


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
    """An operation has one event when it begins, and one when it has succeeded or was refused."""
    refusal: str = ""


History = Sequence[Event]
_OPERATIONS = [each for _, each in inspect.getmembers(operations, inspect.isclass) if issubclass(each, Operation)]
_TYPES: dict[str, type] = {
    each.__name__: each for each in (Start, NodeSeen, PodSeen, ClaimSeen, Tick, Violation, *_OPERATIONS)
}


def with_length(history: History, events: int) -> list[Event]:
    """For saving. `events` is more than its length if the case had more than `MAX_EVENTS`."""
    first, *rest = history
    assert isinstance(first.what, Start)
    return [replace(first, what=replace(first.what, events=events)), *rest]


def why_incomplete(history: History) -> str:
    """The empty string for a saved history that is known to be whole."""
    start = history[0].what
    assert isinstance(start, Start)
    if not start.events:
        return "it does not state its length, so it may be cut short"
    return f"it is cut short, after {len(history)} of {start.events} events" if len(history) < start.events else ""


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
    outcome = {key: value for key in ("has_ended", "refusal") if (value := getattr(event, key))}
    return {"at": event.at, "type": name, "what": what} | outcome


def _event(line: dict[str, Any]) -> Event:
    what = _codec(line["type"]).validate_python(line["what"])
    return Event(float(line["at"]), what, bool(line.get("has_ended")), str(line.get("refusal", "")))


@functools.cache
def _codec(name: str) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(_TYPES[name])
