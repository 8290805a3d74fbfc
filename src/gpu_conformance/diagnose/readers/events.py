"""The events of `kubectl get events` and of `kubectl describe`, with or without a header."""

import hashlib
import re
from dataclasses import dataclass

from gpu_conformance.diagnose.readers.pod_table import seconds
from gpu_conformance.kube.kinds import EVENT, Obj

_AGE = r"(?:(?:\d{1,5}[smhdy]){1,3}|<\w{1,10}>)(?: \(x\d{1,9} over [\w<>]{1,20}\))?"
_KIND = r"(?P<type>Normal|Warning)[ \t]+(?P<reason>\w{1,80})[ \t]+"
_GOES_ON = (
    rf"(?P<message>.*(?:\n(?![ \t]*(?:$|Normal |Warning |(?:[a-z0-9-]{{1,63}}[ \t]+)?{_AGE}[ \t]))[a-z, ].*){{0,8}})"
)
_LISTED = re.compile(
    rf"^[ \t]{{0,16}}(?:(?P<namespace>[a-z][a-z0-9-]{{0,62}})[ \t]+)?(?P<age>{_AGE})[ \t]+{_KIND}"
    rf"(?P<kind>[A-Za-z]{{1,63}})/(?P<name>\S{{1,253}})[ \t]+{_GOES_ON}",
    re.M,
)
_DESCRIBED = re.compile(rf"^[ \t]{{0,16}}{_KIND}(?P<age>{_AGE})[ \t]+{_GOES_ON}", re.M)
_KINDS = ("Pod", "Node", "DaemonSet", "ReplicaSet", "StatefulSet", "PodGroup", "ClusterQueue", "LocalQueue")


@dataclass(frozen=True)
class Subject:
    """What a paste is about, as far as it says."""

    kind: str = ""
    namespace: str = ""
    name: str = ""


def kind_of(word: str) -> str:
    """From kubectl's spelling, such as `daemonset` or `pods`."""
    word = {"po": "pod", "no": "node", "ds": "daemonset", "pg": "podgroup"}.get(word, word).lower().removesuffix("s")
    return next((kind for kind in _KINDS if kind.lower() == word), word.capitalize())


def read_events(text: str, about: Subject) -> tuple[list[Obj], str]:
    """The events, oldest first, and the rest of the text."""
    if "Normal" not in text and "Warning" not in text:
        return [], text
    rows = [
        (row, Subject(kind_of(row["kind"]), row["namespace"] or about.namespace, row["name"]))
        for row in _LISTED.finditer(text)
    ]
    text = _LISTED.sub("", text)
    rows += [(row, about) for row in _DESCRIBED.finditer(text)]
    ages = {row: seconds(row["age"].partition(" ")[0]) for row, _ in rows}
    if None not in ages.values():
        rows.sort(key=lambda pair: -(ages[pair[0]] or 0))
    return [_event(row, subject) for row, subject in rows], _DESCRIBED.sub("", text)


def _event(row: re.Match[str], about: Subject) -> Obj:
    said = row["message"].strip()
    if row.re is _DESCRIBED:  # the column From
        said = re.sub(r"^[\w./,-]{1,80}(?: [\w.-]{1,253})?(?: {2,}|\t+)", "", said)
    return EVENT.new(
        hashlib.sha256(f"{about} {row[0]}".encode()).hexdigest()[:16],
        about.namespace,
        type=row["type"],
        reason=row["reason"],
        message=said,
        involvedObject={"kind": about.kind, "namespace": about.namespace, "name": about.name},
    )
