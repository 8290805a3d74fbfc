"""A diagnosis as text for a terminal, and as JSON."""

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Finding
from gpu_conformance.diagnose.snapshot import Snapshot
from gpu_conformance.kube import objects


def as_text(snapshot: Snapshot, findings: list[Finding], trail: Sequence[str] = ()) -> str:
    severities = Counter(finding.severity for finding in findings)
    read = ", ".join(f"{what}: {count}" for what, count in coverage(snapshot).items() if count) or "nothing"
    tally = f"Errors: {severities['error']}, warnings: {severities['warning']}, notes: {severities['info']}."
    text = "".join(f"{line}\n" for line in trail)
    text += "".join(f"{finding}\n" if finding.caused_by else f"\n{finding}\n" for finding in findings)
    return f"{text}\n{tally} This covers only what was read ({read}).".lstrip()


def as_json(snapshot: Snapshot, findings: list[Finding], trail: Sequence[str] = ()) -> str:
    document = {"findings": list(map(dataclasses.asdict, findings)), "read": coverage(snapshot)}
    return json.dumps(document | ({"trail": list(trail)} if trail else {}), indent=2)


def coverage(snapshot: Snapshot) -> dict[str, int]:
    distinct = {(types.type_of(obj), objects.namespace(obj), objects.name(obj)) for obj in snapshot.objects}
    by_type = Counter(type_name for type_name, _, _ in distinct)
    return {
        "nodes": by_type[types.NODE],
        "pods": by_type[types.POD],
        "other objects": len(distinct) - by_type[types.NODE] - by_type[types.POD],
        "pod table rows": len(snapshot.pod_rows),
        "nodes with nvidia-smi or logs": len(snapshot.machines),
        "GPUs in nvidia-smi": sum(len(machine.gpus) for machine in snapshot.machines),
        "HAMi metrics": len(snapshot.metrics),
    }
