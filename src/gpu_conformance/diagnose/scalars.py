"""Validators for untrusted values. Each returns the value in a normal form, or raises ValueError."""

import math
from datetime import UTC, datetime

from gpu_conformance.kube import objects
from gpu_conformance.text import redacted

MESSAGE_CHARS = 1000


def word(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError("is not text")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def message(value: object) -> str:
    return redacted(word(value)[: 4 * MESSAGE_CHARS])[:MESSAGE_CHARS]


def number(value: object) -> float:
    if math.isnan(parsed := number_or(value, math.nan)):
        raise ValueError("is not a number")
    return parsed


def flag(value: object) -> bool:
    if word(value).lower() not in ("true", "false"):
        raise ValueError("is not true or false")
    return word(value).lower() == "true"


def amount(value: object) -> str:
    parsed = None if isinstance(value, dict | list) else objects.amount(word(value))
    if parsed is None or abs(parsed) >= 1e30:
        raise ValueError("is not a quantity")
    return word(value)


def number_or(value: object, default: float) -> float:
    try:
        parsed = float(word(value))
    except ValueError:
        return default
    return (int(parsed) if parsed.is_integer() else parsed) if abs(parsed) < 1e30 else default


def moment(value: object) -> float | None:
    """Converts an RFC 3339 time to seconds since the epoch."""
    try:
        parsed = datetime.fromisoformat(str(value))
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
