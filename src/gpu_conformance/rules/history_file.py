"""Reads and writes `history.jsonl`, which has one event on each line."""

import functools
import importlib
import json
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from gpu_conformance.errors import BadInput
from gpu_conformance.model.history import FORMAT, Content, Event, History, Start
from gpu_conformance.text import read_at_most

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MAX_BYTES = 128 << 20


def dumps(history: History, length: int, mask: Callable[[Event, Any], Any] = lambda _, content: content) -> str:
    """`length` counts the events that were not kept too. `mask` may hide values in the JSON of each event."""
    first, *rest = history
    assert isinstance(first.what, Start)
    lines = []
    for event in [replace(first, what=replace(first.what, events=length)), *rest]:
        kind: type = type(event.what)
        content = _codec(kind).dump_python(event.what, mode="json", exclude_defaults=kind is not Start, warnings=False)
        ending = {key: value for key in ("outcome", "reason") if (value := getattr(event, key))}
        lines.append({"at": event.at, "type": kind.__name__, "what": mask(event, content)} | ending)
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def read(path: Path) -> list[Event]:
    """The components must be loaded first, because they may define observations of their own."""
    data = read_at_most(path, MAX_BYTES, too_large=f"a history may have at most {MAX_BYTES >> 20} MiB")
    history, types = list[Event](), _event_types()
    for number, text in enumerate(data.decode("utf-8-sig", "replace").split("\n"), start=1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
            if history and isinstance(start := history[0].what, Start) and start.format == 1:
                line = _from_format_1(text)
            what = _codec(types[line["type"]]).validate_python(line["what"])
            history.append(Event(float(line["at"]), what, line.get("outcome", ""), str(line.get("reason", ""))))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, BadInput):
            raise BadInput(f"{path}:{number}: this line is not an event of a history") from None
        if isinstance(what, Start) and what.format > FORMAT:
            raise BadInput(f"{path}: format {what.format} is newer than this release reads ({FORMAT})")
    if not history or not isinstance(history[0].what, Start):
        raise BadInput(f"{path}: not a history: its first line is not a Start event")
    return history


def why_incomplete(history: History) -> str:
    """Returns the empty string if a saved history is known to be complete."""
    start = history[0].what
    assert isinstance(start, Start)
    if not start.events:
        return "it does not state its length, so it may be cut short"
    return f"it is cut short, after {len(history)} of {start.events} events" if len(history) < start.events else ""


def _from_format_1(text: str) -> Any:
    def rename(fields: dict[str, Any]) -> dict[str, Any]:
        return {"is_unlimited" if key == "is_roomy" else key: value for key, value in fields.items()}

    line = json.loads(text, object_hook=rename)
    if line.get("has_ended"):
        line |= {"outcome": "refused" if line.get("refusal") else "done", "reason": line.get("refusal", "")}
    return line


def _event_types() -> dict[str, type]:
    def with_subclasses(base: type[Any]) -> Iterator[type]:
        yield base
        for subclass in base.__subclasses__():
            yield from with_subclasses(subclass)

    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):  # so that a new rule is only a new file
        importlib.import_module(f"{__package__}.{module.name}")
    return {kind.__name__: kind for base in get_args(Content) for kind in with_subclasses(base)}


@functools.cache
def _codec(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
