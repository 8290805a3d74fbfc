"""Turns an object that a cluster has stored back into a manifest."""

import re
from typing import Any

_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
_ADDED_BY_CLUSTER = re.compile(
    r"kubectl\.kubernetes\.io/last-applied-configuration|(batch\.kubernetes\.io/)?(controller-uid|job-name|job-tracking)"
    r"|deployment\.kubernetes\.io/revision"
)


def as_written(obj: dict[str, Any]) -> dict[str, Any]:
    """Returns the object without the fields that a cluster adds when it stores one."""
    given = obj["metadata"]
    metadata = {"name": given.get("name") or given["generateName"].rstrip("-.")}
    metadata |= {key: given[key] for key in _KEPT_METADATA if given.get(key)}
    rest = {key: value for key, value in obj.items() if key not in ("metadata", "status")}
    clean = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata} | rest
    if not given.get("uid") and "status" not in obj:
        return clean
    spec = clean.get("spec") if isinstance(clean.get("spec"), dict) else None
    if spec and obj["kind"] == "Job" and not spec.get("manualSelector"):
        spec.pop("selector", None)
    if spec and obj["kind"] == "Pod":
        for key in ("nodeName", "priority", "preemptionPolicy", "schedulingGates"):
            spec.pop(key, None)
    template = spec.get("template") if spec else None
    for part in (metadata, template.get("metadata") if isinstance(template, dict) else None):
        for key in ("labels", "annotations"):
            if isinstance(part, dict) and isinstance(part.get(key), dict):
                part[key] = {name: text for name, text in part[key].items() if not _ADDED_BY_CLUSTER.fullmatch(name)}
    return clean
