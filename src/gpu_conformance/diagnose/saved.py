"""Writes and reads snapshot files."""

import dataclasses
import json
import re
from pathlib import Path

from gpu_conformance.diagnose import signatures
from gpu_conformance.diagnose.snapshot import LogMatch, Snapshot
from gpu_conformance.errors import BadInput
from gpu_conformance.kube.kinds import Obj

KIND = "GpuConformanceSnapshot"
FORMAT = 1


def dumps(snapshot: Snapshot) -> str:
    """Returns JSON with one object per line, so that grep works on it and a damaged copy can be read in part."""
    rest = dataclasses.asdict(dataclasses.replace(snapshot, objects=[]))
    del rest["objects"]
    head = json.dumps({"kind": KIND, "format": FORMAT} | rest)[:-1]
    lines = ",\n".join(" " + json.dumps(obj, separators=(",", ":")) for obj in snapshot.objects)
    return f'{head},\n"objects": [\n{lines}\n]}}\n'


def save(snapshot: Snapshot, path: Path) -> None:
    try:
        path.write_text(dumps(snapshot), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None


def refuse_other_format(text: str, source: str) -> None:
    """Checks only the start, so that a truncated snapshot of another format is not read in part or as a log."""
    head = text[:400]
    if re.search(rf'"kind":\s*"{KIND}"', head) and (found := re.search(r'"format":\s*([^,}\s]{1,20})', head)):
        require_format(found[1], source)


def require_format(number: object, source: str) -> None:
    if str(number) != str(FORMAT):
        raise BadInput(f"{source}: the snapshot has format {number}, and this release reads format {FORMAT}")


def parse(document: Obj) -> Snapshot:
    """The caller must scrub the objects. Raises ValueError for a damaged snapshot."""
    from pydantic import TypeAdapter, ValidationError

    try:
        snapshot = TypeAdapter(Snapshot).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"the snapshot's {'.'.join(map(str, first['loc']))} is wrong: {first['msg']}") from None
    for machine in snapshot.machines:
        matched = [LogMatch(row.id, "", line) for line in machine.failures for row, _ in signatures.matches(line)]
        machine.sightings[:0] = matched
        machine.failures = [line for line in machine.failures if not any(signatures.matches(line))]
    return snapshot
