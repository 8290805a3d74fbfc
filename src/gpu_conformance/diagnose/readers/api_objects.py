"""Reads API objects from JSON and YAML. If a list is cut short or garbled, its intact items are still read."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gpu_conformance.diagnose import limits, saved, types
from gpu_conformance.diagnose.shapes import InvalidField, scrubbed
from gpu_conformance.diagnose.snapshot import Gap, Snapshot
from gpu_conformance.diagnose.yaml_tree import parse_yaml
from gpu_conformance.kube import objects

_DECODER = json.JSONDecoder(strict=False)
_JSON_START = re.compile(r'^(?:\{|\[\s{0,99}\{)\s{0,99}"', re.M)
_JSON_ITEMS = re.compile(r'"(?:items|objects)":\s{0,9}\[(\s{0,99})(?=\{)')
_JSON_NEXT = re.compile(r"\s*,\s*(?=\{)")
_JSON_HEAD = re.compile(r'"(kind|apiVersion)":\s{0,9}"([\w./-]{1,99})"')
_YAML_START = re.compile(r"^(?:apiVersion|kind|items|metadata):", re.M)
_YAML_SEPARATOR = re.compile(r"^---.*$", re.M)
_YAML_ITEMS = re.compile(r"^items: *\n( *)- ", re.M)
_YAML_HEAD = re.compile(r"^(kind|apiVersion): *[\"']?([\w./-]+)", re.M)
_YAML_PROSE = re.compile(r"^(?![\w\"'./-]+:(?: |$)|[ #-]|$)", re.M)


@dataclass
class ObjectDocument:
    """One object, or a list with lazily read `items`. `damage` is complete only after all items are read."""

    head: dict[str, Any]
    items: Iterator[Any] | None = None
    damage: list[str] = field(default_factory=list)


def json_documents(text: str) -> Iterator[ObjectDocument]:
    position = 0
    while found := _JSON_START.search(text, position):
        following = _JSON_START.search(text, found.end())
        # Only the document's own text is handed over: a decoding error counts the lines of all that it was given.
        position = following.start() if following else len(text)
        part = text[found.start() : position]
        if '"kind"' not in part and '"items"' not in part:
            continue
        try:
            yield _whole(_DECODER.raw_decode(part)[0])
        except RecursionError:
            damage = f"the JSON is nested deeper than the limit of {limits.DOCUMENT_DEPTH} levels"
            yield ObjectDocument({}, damage=[damage])
        except ValueError as error:
            line = f" at line {error.lineno} of the document" if isinstance(error, json.JSONDecodeError) else ""
            items = _JSON_ITEMS.search(part)
            head = dict(_JSON_HEAD.findall(part[: items.start()])) if items else {}
            yield ObjectDocument(head, items and _json_items(part, items), [f"the JSON is cut short or garbled{line}"])


def _json_items(text: str, opening: re.Match[str]) -> Iterator[Any]:
    if "\n" in opening[1]:
        for part in text[opening.start(1) :].split(opening[1] + "{")[1:]:
            with contextlib.suppress(ValueError, RecursionError):
                yield _DECODER.raw_decode("{" + part)[0]
        return
    following: re.Match[str] | None = opening
    while following:
        try:
            item, end = _DECODER.raw_decode(text, following.end())
        except (ValueError, RecursionError):
            return
        yield item
        following = _JSON_NEXT.match(text, end)


def yaml_documents(text: str) -> Iterator[ObjectDocument]:
    for section in _YAML_SEPARATOR.split(text):
        for part in _concatenated(section):
            items = _YAML_ITEMS.search(part)
            # An alias may point into another item, so such a list is read whole.
            if items and not re.search(r"[:-] &id\d+\b", part):
                yield _yaml_list(part, items)
                continue
            try:
                yield _whole(_parse_before_prose(part))
            except ValueError as error:
                yield ObjectDocument({}, damage=[f"a document {error}"])


def _concatenated(text: str) -> Iterator[str]:
    """`kubectl get -o yaml >> file` leaves no separator, so a document also ends where its keys start to repeat."""
    start, seen = None, set()
    for key in _YAML_START.finditer(text):
        if start is None:
            start = key.start()
        elif key[0] in seen:
            yield text[start : key.start()]
            start, seen = key.start(), set()
        seen.add(key[0])
    if start is not None:
        yield text[start:]


def _parse_before_prose(text: str) -> Any:
    try:
        return parse_yaml(text)
    except ValueError:
        prose = _YAML_PROSE.search(text)
        # Prose may follow a document. If fields follow the prose too, it is damage within the document.
        if not prose or re.search(r"^ *(?:- )?[a-z][\w./-]*:(?: |$)", text[prose.start() :], re.M):
            raise
        return parse_yaml(text[: prose.start()])


def _yaml_list(text: str, opening: re.Match[str]) -> ObjectDocument:
    """Parsing item by item also keeps the memory of a long list small."""
    document = ObjectDocument(dict(_YAML_HEAD.findall(text)))
    closing = re.compile(r"^(?:kind|metadata|apiVersion):", re.M).search(text, opening.end())
    end = closing.start() if closing else len(text)
    starts = [found.start() for found in re.compile(f"^{opening[1]}- ", re.M).finditer(text, opening.start(), end)]
    parts = list(zip(starts, [*starts[1:], end], strict=True))
    if "kind" not in document.head:
        document.damage.append("the list is cut short, so its last item is left out")
        parts.pop()

    def items() -> Iterator[Any]:
        for number, (start, stop) in enumerate(parts, 1):
            try:
                yield from parse_yaml(text[start:stop])
            except ValueError as error:
                document.damage.append(f"item {number} of the list {error}")

    document.items = items()
    return document


def _whole(value: Any) -> ObjectDocument:
    if isinstance(value, list):
        return ObjectDocument({}, iter(value))
    if not isinstance(value, dict):
        return ObjectDocument({})
    return ObjectDocument(value, iter(value["items"]) if isinstance(value.get("items"), list) else None)


def add_document(snapshot: Snapshot, source: str, document: ObjectDocument) -> None:
    """Also records which lists are complete."""
    head, damage = document.head, document.damage
    if document.items is not None:
        kind = str(head.get("kind", "List")).removesuffix("List")
        # The items of a typed list, as in `cluster-info dump`, do not repeat their type.
        default = {"kind": kind, "apiVersion": head.get("apiVersion", "v1")} if kind else {}
        items = (default | item if isinstance(item, dict) else item for item in document.items)
        namespaces = add_objects(snapshot, items, damage)
        for type_name, seen in namespaces.items() if not damage else ():
            # A list that spans namespaces was made with -A.
            snapshot.mark_listed(type_name, "*" if len(seen) > 1 or seen == {""} else min(seen))
    elif head.get("kind") == saved.KIND:
        saved.require_format(head.get("format"), source)
        _add_saved(snapshot, head, damage)
    elif "apiVersion" in head:
        add_objects(snapshot, [head], damage)
    snapshot.gaps += [Gap(source, reason) for reason in damage]


def add_objects(snapshot: Snapshot, items: Iterable[Any], damage: list[str]) -> dict[str, set[str]]:
    """Returns the namespaces that each type was seen in."""
    namespaces = defaultdict(set)
    for item in items:
        if not isinstance(item, dict) or not isinstance(item.get("kind"), str):
            damage.append("an object has no kind")
            continue
        try:
            if kept := scrubbed(item):
                snapshot.objects.append(kept)
                namespaces[types.type_of(kept)].add(objects.namespace(kept))
        except InvalidField as error:
            name = objects.dig(item, "metadata", "name")
            damage.append(f"{item['kind']} {name if isinstance(name, str) else '?'} is left out: {error}")
    return namespaces


def _add_saved(snapshot: Snapshot, head: dict[str, Any], damage: list[str]) -> None:
    try:
        stored = saved.parse(head)
    except ValueError as error:
        damage.append(str(error))
        return
    add_objects(snapshot, stored.objects, damage)
    for type_name, namespaces in stored.listed.items() if not damage else ():
        snapshot.listed.setdefault(type_name, []).extend(namespaces)
    snapshot.machines += stored.machines
    snapshot.pod_rows += stored.pod_rows
    snapshot.metrics += stored.metrics
    snapshot.gaps += stored.gaps
    snapshot.taken_at, snapshot.seen_before = stored.taken_at, stored.seen_before
