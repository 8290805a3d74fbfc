"""Which parts of a user's Helm values and objects may be shown.

No list of secret-looking names is complete, so a text is private unless it is known to be harmless. Booleans and
numbers are harmless, and so are amounts, versions, the words of the chart itself, and fields that hold names.
"""

import contextlib
import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from gpu_conformance.text import HIDDEN, hide_everywhere, is_secret_name, redacted

WORD = re.compile(r"[^\s,=\"'`\[\]{}()]+")
_PLAIN = re.compile(
    r"(?i:true|false|null|yes|no|on|off)|-?\d{1,6}(\.\d{1,6})?(%|m|[kMGTP]i?)?|(\d{1,6}(\.\d+)?(ms|s|m|h))+"
    r"|v?\d{1,4}(\.\d{1,4}){1,3}|:\d{1,5}|--?[a-z][a-z-]{0,60}"
)
_HARMLESS_PATH = re.compile(
    r"(^|\.)(\w*([nN]odeSelector|[tT]olerations|[aA]ffinity|[lL]abels|[sS]ecurityContext|[pP]ullSecrets?)"
    r"|topologySpreadConstraints|resources|featureGates|matchExpressions|secretKeyRef|configMapKeyRef|fieldRef)(\W|$)"
    r"|(^|\.)(name|namespace|image|repository|registry|tag|version|kind|apiVersion|type|mode|queue|existingSecret"
    r"|\w+(Name|Namespace|Policy|Strategy|Class|Path))$"
)
_FREE_FORM_PATH = re.compile(r"(^|\.)(\w*[aA]nnotations|env|args|command|data|stringData|binaryData)(\W|$)")
"""Matches the fields of a Kubernetes object that can hold anything."""
_HARMLESS_VARIABLE = re.compile(
    r"DEVICE_(LIST|ID|DISCOVERY)_STRATEGY|DP_DISABLE_HEALTHCHECKS|MIG_STRATEGY|CONTAINERD_(CONFIG|SOCKET|RUNTIME_CLASS)"
    r"|NVIDIA_(VISIBLE_DEVICES|DRIVER_CAPABILITIES|DRIVER_ROOT)|DCGM_EXPORTER_(COLLECTORS|LISTEN)"
)
"""The variables of NVIDIA's programs that choose a mode or name a path."""
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{0,11}|[A-Z]{1,8}")
_SHORTEST_SECRET = 6
_DROPPED = object()


@dataclass(frozen=True)
class Private:
    path: str
    text: str
    is_named_secret: bool

    @property
    def placeholder(self) -> str:
        """The text to show instead. A digest reveals changes, but a secret gets none: guesses could be tested on it."""
        digest = hashlib.sha256(self.text.encode(errors="replace")).hexdigest()[:8]
        return HIDDEN if self.is_named_secret else f"<hidden {digest}>"


@dataclass(frozen=True)
class Disclosure:
    words: Collection[str] = ()
    """Words that are harmless in any field, such as those in the chart's own files."""
    public_paths: str = ""
    """A regular expression for the dotted paths whose values are harmless."""
    is_typed: bool = False
    """Whether the values are objects of known kinds, in which only free-form fields can hold a secret."""

    def masked(self, value: Any) -> Any:
        """Returns a copy with a placeholder for each private value."""
        return self._rewrite(value, lambda private: private.placeholder)

    def pruned(self, value: Any) -> Any:
        return self._rewrite(value, lambda _: _DROPPED)

    def private(self, value: Any) -> list[Private]:
        found: list[Private] = []
        self._rewrite(value, found.append)
        return found

    def learn(self, value: Any, *, except_words: Collection[str] = (), only_named: bool = False) -> None:
        """Hides the private values in all later output, such as a log that quotes one."""
        found = [private for private in self.private(value) if private.is_named_secret or not only_named]
        hide_everywhere(
            part for private in found for part in self.searchable_parts(private) if part not in except_words
        )

    def searchable_parts(self, private: Private) -> Iterator[str]:
        """Yields the strings to redact in free text. Short or ordinary words would garble unrelated messages."""
        words = [word for word in WORD.findall(private.text) if not self._is_harmless_word(word)]
        for part in [*map(str.strip, private.text.splitlines()), *words]:
            is_whole_secret = private.is_named_secret and part == private.text
            if len(part) >= _SHORTEST_SECRET and (is_whole_secret or not _ORDINARY_WORD.fullmatch(part)):
                yield part

    def _rewrite(self, value: Any, change: Callable[[Private], Any], path: str = "", label: object = "") -> Any:
        """`label` is what the value is called: its key, its variable's name, or the flag before it."""
        if isinstance(value, dict):
            kept = {}
            for key, inner in value.items():
                own_label = value.get("name", key) if key == "value" else key
                if (new := self._rewrite(inner, change, f"{path}.{key}".lstrip("."), own_label)) is not _DROPPED:
                    kept[key] = new
            return kept
        if isinstance(value, list):
            items: list[Any] = []
            for index, inner in enumerate(value):
                flag = value[index - 1] if index and _is_flag(value[index - 1]) and not _is_flag(inner) else ""
                if (new := self._rewrite(inner, change, f"{path}[{index}]", flag or label)) is not _DROPPED:
                    items.append(new)
                elif flag and items[-1:] == [flag]:  # it would take the next argument for its value
                    items.pop()
            return items
        if value is None or isinstance(value, bool) or value == "":
            return value
        if is_secret_name(label) and not re.search(r"^existingSecret$|PullSecret$", str(label)):
            return change(Private(path, str(value), is_named_secret=True))
        if not isinstance(value, str):
            return value
        if document := embedded_document(value):
            rewritten = self._rewrite(document, change, path)
            return value if rewritten == document else yaml.safe_dump(rewritten, sort_keys=False)
        return (
            value if self._is_harmless(value, path, str(label)) else change(Private(path, value, is_named_secret=False))
        )

    def _is_harmless(self, text: str, path: str, label: str) -> bool:
        words = WORD.findall(text)
        if redacted(text, is_identifier=True) != text or any(map(is_secret_name, words[:-1])):
            return False
        if _HARMLESS_VARIABLE.fullmatch(label) or (self.public_paths and re.search(self.public_paths, path)):
            return True
        if _FREE_FORM_PATH.search(path):
            is_harmless_field = bool(re.search(r"(^|\.)env\[\d+\]\.(name$|valueFrom\.)", path))
        else:
            is_harmless_field = self.is_typed or bool(_HARMLESS_PATH.search(path))
        return is_harmless_field or all(map(self._is_harmless_word, words))

    def _is_harmless_word(self, word: str) -> bool:
        return word in self.words or bool(_PLAIN.fullmatch(word))


def embedded_document(text: str) -> dict[str, Any] | None:
    """Returns the YAML mapping in a multi-line string, such as a scheduler's configuration."""
    if "\n" in text and not re.search(r"(^|[\s\[{,])\*\S", text):  # aliases could expand without limit
        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            if isinstance(document := yaml.safe_load(text), dict):
                return document
    return None


def _is_flag(argument: object) -> bool:
    return isinstance(argument, str) and bool(re.fullmatch(r"--?[A-Za-z][\w.-]*", argument))
