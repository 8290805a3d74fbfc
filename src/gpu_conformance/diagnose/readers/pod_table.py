"""The tables of `kubectl get pods` and `get daemonsets`, with or without a header, `-A` and `-o wide`."""

import re

from gpu_conformance.diagnose.snapshot import PodRow
from gpu_conformance.kube.kinds import DAEMON_SET, Obj

_ROW = re.compile(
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


def read_pod_table(text: str, damage: list[str]) -> list[PodRow]:
    matches = list(_ROW.finditer(text))
    rows = [row for row in matches if row["age"]]
    unread = sum(not _is_whole(line) for table in _HEADER.findall(text) for line in table.splitlines() if line.strip())
    if unread := max(unread, len(matches) - len(rows) if rows else 0):
        damage.append(f"{unread} of the pod table's lines could not be read")
    return [
        PodRow(row["namespace"] or "", row["name"], row["status"], row["node"] or "", seconds(row["age"]))
        for row in rows
    ]


def _is_whole(line: str) -> bool:
    row = _ROW.match(line)
    return bool(row and row["age"]) or line.split()[0] in ("NAME", "NAMESPACE")


def read_daemon_table(text: str) -> list[Obj]:
    return [
        DAEMON_SET.new(name, namespace, status={"desiredNumberScheduled": desired, "numberReady": ready})
        for namespace, name, desired, ready in _DAEMON_ROW.findall(text)
    ]


def without_pod_table(text: str) -> str:
    return _ROW.sub("", text)


def seconds(age: str) -> float | None:
    parts = re.findall(r"(\d+)([smhdy])", age)
    return sum(int(count) * _SECONDS[unit] for count, unit in parts) if parts else None
