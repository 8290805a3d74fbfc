"""The tables of pods, DaemonSets and events that kubectl prints, with or without a header, `-A` and `-o wide`."""

import hashlib
import re
from dataclasses import asdict, dataclass

from gpu_conformance.diagnose.snapshot import PodRow
from gpu_conformance.kube.kinds import DAEMON_SET, EVENT, Obj

POD_ROW = re.compile(
    r"^[ \t]{0,16}(?:(?P<namespace>[a-z0-9-]{1,63})[ \t]+)?(?:pod/)?(?P<name>[a-z0-9][a-z0-9.-]{0,252})[ \t]+"
    r"\d{1,3}/\d{1,3}[ \t]+(?P<status>[A-Z][\w:/]{2,60})"
    r"(?:[ \t]+\d{1,9}(?: \([^)\n]{1,30}\))?[ \t]+(?P<age>(?:\d{1,5}[smhdy]){1,3}|<\w+>)"
    r"(?:[ \t]+(?:[\da-f.:]{3,45}|<none>)[ \t]+(?P<node>[\w.-]{1,253}))?)?(?=\s|$)",
    re.M,
)
_HEADER = re.compile(r"^[ \t]{0,16}(?:NAMESPACE[ \t]+)?NAME[ \t]+READY[ \t]+STATUS\b.*\n((?:.+\n?)*)", re.M)
_DAEMON_ROW = re.compile(
    r"^[ \t]{0,16}(?:([a-z0-9-]{1,63})[ \t]+)?(?:daemonset\.apps/)?([a-z][a-z0-9.-]{0,252})"
    r"[ \t]+(\d{1,6})[ \t]+\d{1,6}[ \t]+(\d{1,6})(?:[ \t]+\d{1,6}){2}[ \t]+(?:<none>|\S{1,317}=)",
    re.M,
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}
_AGE = r"(?:(?:\d{1,5}[smhdy]){1,3}|<\w{1,10}>)(?: \(x\d{1,9} over [\w<>]{1,20}\))?"
_KIND = r"(?P<type>Normal|Warning)[ \t]+(?P<reason>\w{1,80})[ \t]+"
_NEXT_EVENT = rf"[ \t]*(?:$|Normal |Warning |(?:[a-z0-9-]{{1,63}}[ \t]+)?{_AGE}[ \t])"
_GOES_ON = rf"(?P<message>.*(?:\n(?!{_NEXT_EVENT})(?:[a-z, ]|\d{{1,6}} node).*){{0,8}})"
_LISTED = re.compile(
    rf"^[ \t]{{0,16}}(?:(?P<namespace>[a-z][a-z0-9-]{{0,62}})[ \t]+)?(?P<age>{_AGE})[ \t]+{_KIND}"
    rf"(?P<kind>[A-Za-z]{{1,63}})/(?P<name>\S{{1,253}})[ \t]+{_GOES_ON}",
    re.M,
)
_DESCRIBED = re.compile(rf"^[ \t]{{0,16}}{_KIND}(?P<age>{_AGE})[ \t]+{_GOES_ON}", re.M)
_KINDS = ("Pod", "Node", "DaemonSet", "ReplicaSet", "StatefulSet", "PodGroup", "ClusterQueue", "LocalQueue")


def read_pod_table(text: str, damage: list[str]) -> list[PodRow]:
    matches = list(POD_ROW.finditer(text))
    rows = [row for row in matches if row["age"]]
    lines = [line for table in _HEADER.findall(text) for line in table.splitlines() if line.strip()]
    lines = [line for line in lines if line.split()[0] not in ("NAME", "NAMESPACE")]
    unread = sum(not (row and row["age"]) for row in map(POD_ROW.match, lines))
    if unread := max(unread, len(matches) - len(rows) if rows else 0):
        damage.append(f"{unread} of the pod table's lines could not be read")
    return [
        PodRow(row["namespace"] or "", row["name"], row["status"], row["node"] or "", _seconds(row["age"]))
        for row in rows
    ]


def read_daemon_table(text: str) -> list[Obj]:
    return [
        DAEMON_SET.new(name, namespace, status={"desiredNumberScheduled": desired, "numberReady": ready})
        for namespace, name, desired, ready in _DAEMON_ROW.findall(text)
    ]


def _seconds(age: str) -> float | None:
    parts = re.findall(r"(\d+)([smhdy])", age)
    return sum(int(count) * _SECONDS[unit] for count, unit in parts) if parts else None


@dataclass(frozen=True)
class Subject:
    """The object that a paste is about. A field is empty if the paste does not give it."""

    kind: str = ""
    namespace: str = ""
    name: str = ""


def kind_of(word: str) -> str:
    """Returns the kind for a kubectl argument, such as `daemonset` or `pods`."""
    word = {"po": "pod", "no": "node", "ds": "daemonset", "pg": "podgroup"}.get(word, word).lower().removesuffix("s")
    return next((kind for kind in _KINDS if kind.lower() == word), word.capitalize())


def read_events(text: str, about: Subject) -> tuple[list[Obj], str]:
    """Returns the events, oldest first, and the rest of the text."""
    if "Normal" not in text and "Warning" not in text:
        return [], text
    listed = _LISTED.finditer(text)
    rows = [(row, Subject(kind_of(row["kind"]), row["namespace"] or about.namespace, row["name"])) for row in listed]
    text = _LISTED.sub("", text)
    rows += [(row, about) for row in _DESCRIBED.finditer(text)]
    ages = {row: _seconds(row["age"].partition(" ")[0]) for row, _ in rows}
    if None not in ages.values():
        rows.sort(key=lambda pair: -(ages[pair[0]] or 0))
    return [_event(row, subject) for row, subject in rows], _DESCRIBED.sub("", text)


def _event(row: re.Match[str], about: Subject) -> Obj:
    said = row["message"].strip()
    if row.re is _DESCRIBED:  # the column From
        said = re.sub(r"^[\w./,-]{1,80}(?: [\w.-]{1,253})?(?: {2,}|\t+)", "", said)
    name = hashlib.sha256(f"{about} {row[0]}".encode()).hexdigest()[:16]
    fields = {"type": row["type"], "reason": row["reason"], "message": said, "involvedObject": asdict(about)}
    return EVENT.new(name, about.namespace, **fields)
