"""Text from outside: decoding files as people save them, and making it safe to show."""

import difflib
import functools
import io
import json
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
    (
        re.compile(rf"(?i)({_PAIR_VALUE}){_SCALAR}(?=[\s,]+(?:{_QUOTE})?{_PAIR_NAME}(?![\w.-]))"),
        rf"\1{HIDDEN}",
    ),
    (re.compile(rf"(?i)((?<![\w-])--[\w-]{{0,80}}?{_SECRET_NAME}[ =])(?!-)[^\s\"',\]]{{6,}}"), rf"\1{HIDDEN}"),
    (
        re.compile(
            r"""(?i)((?:passw(?:or)?d|_pass|token|(?:api|access|secret)[_-]?key|client_?secret)\\?["']?\s*[=:]\s*\\?["']?)[^\s"',]{6,}"""
        ),
        rf"\1{HIDDEN}",
    ),
]
_known_secrets: set[str] = set()


def read_at_most(path: Path, limit: int, *, too_large: str, unreadable: str = "") -> bytes:
    """A user's file. The two texts follow its path in the error."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {unreadable}{error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: {too_large}")
    return data


def decode(data: bytes, errors: str = "replace") -> str:
    """Reads UTF-8 or UTF-16, with or without a byte order mark, and with any line ending."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def printable(text: str) -> str:
    """Drops colour codes and replaces whatever else could steer a terminal or break XML."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text))


def redacted(text: str, *, is_identifier: bool = False) -> str:
    """Hides keys, tokens and passwords. A name of the suite's own is kept even where it equals a user's secret."""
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
    """From now on, `redacted` hides these texts wherever they turn up, as in a component's log."""
    if new := set(secrets) - _known_secrets:
        _known_secrets.update(new)
        _known_pattern.cache_clear()


def nearest(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = sorted(valid)
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def chosen(option: str, noun: str, text: str, valid: Collection[str]) -> frozenset[str]:
    """Reads an option that lists names."""
    names = list(filter(None, map(str.strip, text.split(","))))
    if not names:
        raise BadInput(f"{option} names no {noun}; choose from {', '.join(valid)}")
    for name in names:
        if name not in valid:
            raise BadInput(f"{option}: unknown {noun} {name!r}; {nearest(name.lower(), valid)}")
    return frozenset(names)
