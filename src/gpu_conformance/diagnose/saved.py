"""A snapshot as a file."""

import dataclasses
import json
import re
from pathlib import Path

from gpu_conformance.diagnose.snapshot import Snapshot
from gpu_conformance.errors import BadInput
from gpu_conformance.kube.kinds import Obj

KIND = "GpuConformanceSnapshot"
FORMAT = 1


def dumps(snapshot: Snapshot) -> str:
    """JSON with an object on each line, so that grep works on it and a damaged copy can be read in part."""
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
    """By its first line, so that one which is also cut short is not read in part, or as a log."""
    head = text[:400]
    found = re.search(r'"format":\s*([^,}\s]{1,20})', head) if re.search(rf'"kind":\s*"{KIND}"', head) else None
    if found:
        require_format(found[1], source)


def require_format(number: object, source: str) -> None:
    if str(number) != str(FORMAT):
        raise BadInput(f"{source}: the snapshot has format {number}, and this release reads format {FORMAT}")


def parse(document: Obj) -> Snapshot:
    """Its objects are not scrubbed yet. Raises ValueError for a damaged snapshot."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Snapshot).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"the snapshot's {'.'.join(map(str, first['loc']))} is wrong: {first['msg']}") from None
