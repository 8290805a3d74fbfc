"""Adds the objects of a document to a snapshot, and records which lists are complete."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gpu_conformance.diagnose import saved, types
from gpu_conformance.diagnose.readers.documents import ObjectDocument
from gpu_conformance.diagnose.shapes import InvalidField, scrubbed
from gpu_conformance.diagnose.snapshot import Gap, Snapshot
from gpu_conformance.kube import objects


def add_document(snapshot: Snapshot, source: str, document: ObjectDocument) -> None:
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
