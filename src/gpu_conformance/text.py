"""Decodes the user's files, and makes untrusted text safe to show."""

import difflib
import functools
import io
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from gpu_conformance.errors import BadInput

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
HIDDEN = "<redacted>"
_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])pass|token|secret|credentials?"
    r"|(?:api|access|private|secret|licen[sc]e)[_.-]?key)"
)
_ASSIGNED_NAME = r"(?:passw(?:or)?d|_pass|token|(?:api|access|secret)[_-]?key|client_?secret)"
_QUOTE = r"""\\?["']"""
_PAIR_NAME = rf"\bname(?:{_QUOTE})?\s*[:=]\s*(?:{_QUOTE})?[\w.-]{{0,80}}(?:{_SECRET_NAME}|_KEY)(?:{_QUOTE})?"
_PAIR_VALUE = rf"\bvalue(?:{_QUOTE})?\s*[:=]\s*"
_SCALAR = r"""(?:\\"[^\n]{0,4000}?\\"|"(?:[^"\\\n]|\\.){0,4000}"|'[^'\n]{0,4000}'|[^\n,}]{1,4000})"""
_SECRETS = [
    (re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.S), HIDDEN),
    (re.compile(r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\bk8s-aws-v1\.[\w-]+|\bnvapi-[\w-]{16,}"), HIDDEN),
    (re.compile(r"(?i)\b(bearer|authorization:\s*basic)\s+[\w.~+/=-]{12,}"), rf"\1 {HIDDEN}"),
    (re.compile(r"(://)[^/\s:@]+:[^/\s@]+@"), rf"\1{HIDDEN}@"),
    # As in a container's `env`, in YAML, JSON, Python or Go, and in either order.
    (re.compile(rf"(?i)({_PAIR_NAME}[\s,]+(?:{_QUOTE})?{_PAIR_VALUE}){_SCALAR}"), rf"\1{HIDDEN}"),
    (re.compile(rf"(?i)({_PAIR_VALUE}){_SCALAR}(?=[\s,]+(?:{_QUOTE})?{_PAIR_NAME}(?![\w.-]))"), rf"\1{HIDDEN}"),
    (re.compile(rf"(?i)((?<![\w-])--[\w-]{{0,80}}?{_SECRET_NAME}[ =])(?!-)[^\s\"',\]]{{6,}}"), rf"\1{HIDDEN}"),
    (re.compile(rf"""(?i)({_ASSIGNED_NAME}\\?["']?\s*[=:]\s*\\?["']?)[^\s"',]{{6,}}"""), rf"\1{HIDDEN}"),
]
_known_secrets: set[str] = set()
"""The secrets found in the user's values. `hide_everywhere` adds to the set, and nothing removes from it.

It is process-wide on purpose: every message, log and report passes through `redacted`, so no caller can forget it.
"""


def read_at_most(path: Path, limit: int, *, too_large: str, unreadable: str = "") -> bytes:
    """Reads a user's file of at most `limit` bytes. `too_large` or `unreadable` follows the path in the error."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {unreadable}{error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: {too_large}")
    return data


def decode(data: bytes, errors: str = "replace") -> str:
    """Decodes a user's file: UTF-8 or UTF-16, with or without a byte order mark, and with any line ending."""
    from requests.utils import guess_json_utf  # imported late, because the fake node's image has no requests

    return io.TextIOWrapper(io.BytesIO(data), guess_json_utf(data) or "utf-8", errors).read()


def printable(text: str) -> str:
    """Drops colour codes, and replaces other characters that could control a terminal or break XML."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text))


def redacted(text: str, *, is_identifier: bool = False) -> str:
    """Hides keys, tokens and passwords. The suite's own identifiers are kept even if one equals a user's secret."""
    if _known_secrets and not is_identifier:
        text = _known_pattern().sub(HIDDEN, text)
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


@functools.cache
def _known_pattern() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(_known_secrets, key=len, reverse=True))))


def is_secret_name(name: object) -> bool:
    return bool(re.search(rf"(?:{_SECRET_NAME}|_KEY)$", str(name), re.I))


def hide_everywhere(secrets: Iterable[str]) -> None:
    """Makes `redacted` hide these strings for the rest of the process, wherever they appear."""
    if new := set(secrets) - _known_secrets:
        _known_secrets.update(new)
        _known_pattern.cache_clear()


def nearest(word: str, valid: Iterable[str]) -> str:
    """Returns a suggestion for an unknown name: the closest valid name, or else all of them."""
    names = sorted(valid)
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def chosen(option: str, noun: str, text: str, valid: Collection[str]) -> frozenset[str]:
    """Parses an option whose value is a comma-separated list of names."""
    names = list(filter(None, map(str.strip, text.split(","))))
    if not names:
        raise BadInput(f"{option} names no {noun}; choose from {', '.join(valid)}")
    for name in names:
        if name not in valid:
            raise BadInput(f"{option}: unknown {noun} {name!r}; {nearest(name.lower(), valid)}")
    return frozenset(names)
