"""Removes secrets and control characters from results before they are shown or saved."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from gpu_conformance.text import HIDDEN, is_secret_name, printable, redacted

T = TypeVar("T")
_PROSE_FIELDS = frozenset(
    {
        *("message", "trace", "diagnosis", "text", "reason", "refusal", "problems", "notes", "absent", "warnings"),
        *("settings", "replaced", "added", "set_up", "values", "change", "env", "command", "annotations", "facts"),
    }
)
"""The dataclass fields that may quote a user's value. All other fields hold names, by which results are matched."""
_OBJECT_FIELDS = frozenset({"annotations", "message", "value", "args", "command"})
"""The fields of API objects that may quote a user's value. The rules must still be able to read the others."""


def scrubbed(value: T) -> T:
    """Returns a copy of a string, an API object or a result, in which every string is safe to show."""
    return cast(T, _scrub(value, is_identifier=False))


def scrubbed_name(name: str) -> str:
    return cast(str, _scrub(name, is_identifier=True))


def _scrub(value: Any, is_identifier: bool) -> Any:
    if isinstance(value, str):
        # Colour codes go first: one in the middle of a token would hide it from the patterns.
        return redacted(printable(value.replace("\r\n", "\n")), is_identifier=is_identifier)
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(_scrub(item, is_identifier) for item in value)
    if isinstance(value, dict):
        if value.get("value") and is_secret_name(value.get("name")):
            value = value | {"value": HIDDEN}
        return {
            _scrub(key, True): _scrub(item, is_identifier and key not in _OBJECT_FIELDS) for key, item in value.items()
        }
    if is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value)]
        return replace(value, **{name: _scrub(getattr(value, name), name not in _PROSE_FIELDS) for name in names})
    return value
