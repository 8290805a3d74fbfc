"""Text from outside: decoding files as people save them, and making it safe to show."""

import codecs
import difflib
import re
from collections.abc import Iterable

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SECRETS = [
    (re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.S), "<redacted>"),
    (re.compile(r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\bk8s-aws-v1\.[\w-]+"), "<redacted>"),
    (re.compile(r"(?i)\b(bearer|authorization:\s*basic)\s+[\w.~+/=-]{12,}"), r"\1 <redacted>"),
    (re.compile(r"(://)[^/\s:@]+:[^/\s@]+@"), r"\1<redacted>@"),
    (re.compile(r"""(?i)((?:password|token|secret_access_key)["']?\s*[=:]\s*["']?)[^\s"',]{6,}"""), r"\1<redacted>"),
]


def decode(data: bytes, errors: str = "replace") -> str:
    """Reads UTF-8 or UTF-16, with or without a byte order mark, and with any line ending."""
    head = data[:256]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif head[1::2].count(0) > len(head) // 4:
        encoding = "utf-16-le"
    elif head[0::2].count(0) > len(head) // 4:
        encoding = "utf-16-be"
    else:
        encoding = "utf-8-sig"
    return data.decode(encoding, errors).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Drops colour codes and replaces whatever else could steer a terminal or break XML."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text))


def redacted(text: str) -> str:
    """Hides keys, tokens and passwords."""
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def nearest(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = sorted(valid)
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
