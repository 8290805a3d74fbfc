"""Turns the output of `kubectl describe`, whole or in part, back into objects."""

import re
from collections.abc import Iterator
from typing import Any

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.readers.described_nodes import described_node
from gpu_conformance.diagnose.readers.described_pods import described_daemon_set, described_pod
from gpu_conformance.diagnose.readers.events import Subject, kind_of, read_events
from gpu_conformance.diagnose.readers.outline import Entry, outline
from gpu_conformance.diagnose.shapes import all_shapes
from gpu_conformance.kube.kinds import Obj

_START = re.compile(r"^(?=Name:[ \t]+\S+[ \t]*$)", re.M)
_SECTIONS = re.compile(
    r"^(?:Name|Events|Capacity|Allocatable|Labels|Taints|(?:Init )?Containers|Desired Number of .*):"
    r"|^[ \t]{0,40}nvidia\.com/(?:gpu|mig)[\w.-]{1,60}=\S+[ \t]*$",
    re.M,
)
_EVENTS = re.compile(r"^Events:.*(?:\n[ \t]*\S.*)*", re.M)
_NAMESPACE = re.compile(r"(?<!\S)(?:-n|--namespace)[ =]?([a-z0-9-]+)")
_COMMAND = re.compile(r"\bdescribe +(\w+)[\w.]*(?:[ /]+([a-z0-9][\w.-]*))?")
_SIGNS = {
    "Node": ("Roles", "Capacity", "Allocatable", "Taints"),
    "DaemonSet": ("Desired Number of Nodes Scheduled", "Node-Selector"),
    "Job": ("Parallelism",),
    "Deployment": ("StrategyType",),
    "Pod": ("Containers", "Init Containers", "Node", "QoS Class"),
}


def read_described(text: str, command: str, damage: list[str]) -> tuple[list[Obj], str]:
    """The objects and events, and the text that may still hold a log."""
    namespace, named = _NAMESPACE.search(command), _COMMAND.search(_NAMESPACE.sub("", command))
    asked = Subject(kind_of(named[1]) if named else "", namespace[1] if namespace else "", (named and named[2]) or "")
    if not _SECTIONS.search(text):
        return read_events(text, asked)
    found, rest = [], []
    for part in filter(str.strip, _parts(text)):
        tree = outline(part)
        kind = tree["Kind"].value or next((k for k, signs in _SIGNS.items() if any(tree[s] for s in signs)), asked.kind)
        name = tree["Name"].value or asked.name
        about = Subject(kind, tree["Namespace"].value or asked.namespace, name)
        events, others = read_events(part, about)
        described = list(_objects(tree, part, about, damage))
        found += [*described, *events]
        asked = Subject(namespace=asked.namespace) if tree["Events"] else asked
        is_whole = any(each["kind"] != "Node" and each.get("status") for each in described)
        rest += _outside(others) if is_whole else [others]
    return found, "\n".join(rest)


def _parts(text: str) -> Iterator[str]:
    """A description begins with its name, and ends at the empty line after its events."""
    for part in _START.split(text):
        ending = _EVENTS.search(part)
        yield from (part[: ending.end()], part[ending.end() :]) if ending else (part,)


def _outside(text: str) -> list[str]:
    """What follows a description, with no prompt between them. The object's own messages are judged with its state."""
    ending = max(text.rfind(f"\n{title}:") for title in ("Events", "Status", "Conditions", "Containers"))
    after = re.compile(r"^(?:\s*$|[\[\d]|[IWEF]\d{4} |time=)", re.M).search(text, ending + 2)
    return [text[after.start() :]] if after and after.start() > ending + 2 else []


def _objects(tree: Entry, text: str, about: Subject, damage: list[str]) -> Iterator[Obj]:
    head = {"apiVersion": tree["API Version"].value, "kind": about.kind}
    metadata = {"name": about.name or "(unnamed)", "namespace": about.namespace, "labels": tree["Labels"].labels()}
    if head["apiVersion"]:
        if tree["Status"] and (shape := all_shapes().get(types.type_of(head))):
            yield head | {"metadata": metadata} | _fields(tree.children, shape)
    elif about.kind == "Pod":
        if tree["Containers"] or tree["Init Containers"]:
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata} | described_pod(tree)
    elif about.kind == "DaemonSet":
        yield {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata} | described_daemon_set(tree)
    elif about.kind in ("Node", "") and (node := described_node(tree, text, about.name, damage)):
        yield node


def _fields(entries: list[Entry], shape: dict[str, Any]) -> Obj:
    """For a custom resource, kubectl prints `nominalQuota` as `Nominal Quota`, and a list with no marks."""
    keys = {key.lower(): key for key in shape}
    fields: Obj = {}
    for entry in filter(lambda entry: entry.title, entries):
        plain = entry.title.replace(" ", "").lower()
        key = keys.get(plain, plain if plain.isalpha() else entry.title)
        inner = shape.get(key, shape.get("*"))
        if isinstance(inner, dict):
            fields[key] = _fields(entry.children, inner)
        elif isinstance(inner, list) and isinstance(inner[0], dict):
            fields[key] = [_fields(item, inner[0]) for item in _items(entry.children)]
        elif callable(inner) and entry.value not in ("", "<nil>"):
            fields[key] = entry.value
    return fields


def _items(entries: list[Entry]) -> list[list[Entry]]:
    """An item ends where a title comes again."""
    items: list[dict[str, Entry]] = []
    for entry in entries:
        if not items or entry.title in items[-1]:
            items.append({})
        items[-1][entry.title] = entry
    return [list(item.values()) for item in items]
