"""Parses YAML with limits on depth and aliases.

Unlike `yaml_file`, it parses in one pass, keeps scalars as text for the shapes to convert, and never quotes the input.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from gpu_conformance.diagnose import limits


def parse_yaml(text: str) -> Any:
    """Returns the first document. A ValueError quotes none of the text, which may be a Secret."""
    try:
        events = yaml.parse(text, Loader=yaml.CBaseLoader)
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        return first and _Tree(events).value(first, 0)
    except yaml.YAMLError:
        raise ValueError("is not valid YAML") from None


class _Tree:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = self.characters = 0
        self.repeated = self.repeated_characters = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > limits.DOCUMENT_DEPTH:
            raise ValueError(f"is nested deeper than the limit of {limits.DOCUMENT_DEPTH} levels")
        before, characters_before = self.values, self.characters
        self.values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self.characters += len(event.value)
            value = None if not event.style and event.value in ("", "null", "~") else event.value
        elif isinstance(event, yaml.MappingStartEvent):
            value = {}
            while not isinstance(key := next(self.events), yaml.MappingEndEvent):
                if not isinstance(key, yaml.ScalarEvent):
                    raise ValueError("has a key that is not text")
                self.characters += len(key.value)
                value[key.value] = self.value(next(self.events), depth + 1)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                value.append(self.value(item, depth + 1))
        else:
            return self._alias(event.anchor)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before, self.characters - characters_before
        return value

    def _alias(self, anchor: str) -> Any:
        if anchor not in self.anchors:
            raise ValueError("has an alias with no anchor")
        value, size, characters = self.anchors[anchor]
        self.values += size
        self.repeated += size
        self.characters += characters
        self.repeated_characters += characters
        if self.repeated_characters > limits.ALIAS_BYTES:
            raise ValueError(f"has aliases that expand past the limit of {limits.ALIAS_BYTES // limits.MIB} MiB")
        if self.repeated > limits.ALIAS_VALUES:
            raise ValueError(f"has aliases that expand past the limit of {limits.ALIAS_VALUES:,} values")
        return value
