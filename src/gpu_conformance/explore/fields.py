"""What users write: changes of single fields, from a CRD's schema and from a component's documentation."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gpu_conformance.explore.episode import Base, WriteStep
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

REFERENCES = ("$job", "$group", "$queue")
_TEXTS = ("", "580", "$job", "$queue")
_NUMBERS = (0, -1, 1, 2**31 - 1)
_MAX_DEPTH = 6
_OWNERS = (
    {"apiVersion": "v1", "kind": "ServiceAccount", "name": "default", "uid": "$uid", "controller": True},
    {"apiVersion": "batch/v1", "kind": "Job", "name": "$job", "uid": "0", "controller": True},
    {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "$job", "uid": "0"},
    {"apiVersion": "example.com/v1", "kind": "Pipeline", "name": "$job", "uid": "0", "controller": True},
)
"""An owner that makes no pods, two that are gone, and one of an unknown kind. A live job would take the pod in."""
_ON_EXIT = {"onExitCodes": {"operator": "In", "values": [1]}}
_OF_A_JOB: tuple[Obj, ...] = (
    *({"podFailurePolicy": {"rules": [_ON_EXIT | {"action": action}]}} for action in ("FailJob", "Ignore")),
    {"completionMode": "Indexed", "backoffLimitPerIndex": 0},
    {"completionMode": "Indexed", "successPolicy": {"rules": [{"succeededCount": 1}]}},
    {"podReplacementPolicy": "Failed"},
    {"ttlSecondsAfterFinished": 0, "backoffLimit": 0},
    {"managedBy": "example.com/another"},
    {"parallelism": 0},
    {"activeDeadlineSeconds": 1},
)
"""A Job is no custom resource, so its policies are listed here."""


def of_kubernetes(bases: Sequence[Base]) -> Iterator[WriteStep]:
    for base in [base for base in bases if base != "queue"]:
        yield WriteStep(base, "Pod", "metadata.name", "{}", is_namesake=True)
    for owner in _OWNERS:
        for base in [base for base in bases if base in ("pod", "gang")]:
            yield _step(base, "Pod", "metadata.ownerReferences", {"metadata": {"ownerReferences": [owner]}})
    for spec in _OF_A_JOB:
        yield _step("job", "Job", f"spec.{[*spec][-1]}", {"spec": spec}, failures=1)


def documented(fields: Obj, bases: Sequence[Base]) -> Iterator[WriteStep]:
    """`fields` is a component's `fields.yaml`."""
    for entry in [entry for entry in fields.get("metadata", ()) if entry["base"] in bases]:
        for part in ("labels", "annotations"):
            for key, example in entry.get(part, {}).items():
                for text in near(example):
                    yield _step(entry["base"], "Pod", f"{part}.{key}", {"metadata": {part: {key: text}}})
    for entry in [entry for entry in fields.get("policies", ()) if entry["base"] in bases]:
        for spec in entry["specs"]:
            yield _step(entry["base"], entry["kind"], f"spec.{[*spec][-1]}", {"spec": spec}, failures=3)


def near(example: str) -> list[str]:
    """Returns a documented value, and what a mistake makes of it: an empty, cut or numeric value, or another name."""
    if example in REFERENCES:
        return [*REFERENCES, "", "580"]
    cuts = [example[: separator.start()] for separator in re.finditer(r"[,:;]", example)][:3]
    numbers = ["0", "-1", "4294967297", "1e3"] if example[:1].isdigit() else ["580"]
    return list(dict.fromkeys([example, "", *cuts, *numbers]))


def of_schema(base: Base, usual: Obj, schema: Obj) -> Iterator[WriteStep]:
    """Varies each field of the spec that the usual object does not set."""
    for path, value in _variations(objects.dig(schema, "properties", "spec", default={}), usual.get("spec"), "spec"):
        yield _step(base, usual["kind"], path, {"spec": value}, failures=int("olic" in path and base != "queue"))


def merged_into(usual: Any, change: Any) -> Any:
    if isinstance(usual, dict) and isinstance(change, dict):
        return usual | {key: merged_into(usual.get(key), inner) for key, inner in change.items()}
    if isinstance(usual, list) and isinstance(change, list) and usual and change:
        return [merged_into(usual[0], change[0]), *usual[1:]]
    return change


def resolved(change: str, names: Mapping[str, str]) -> Obj:
    return dict(json.loads(re.sub(r"\$(\w+)", lambda found: names.get(found[1], found[0]), change)))


def _step(base: Base, kind: str, field: str, change: Obj, failures: int = 0) -> WriteStep:
    return WriteStep(base, kind, field, json.dumps(change), failures)


def _variations(schema: Obj, usual: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yields each leaf's dotted path, with a value for the whole of `schema` in which that leaf is set."""
    if path.count(".") > _MAX_DEPTH or path.endswith((".template", ".volumeClaim")):  # those are Kubernetes' own
        return
    if "properties" in schema:
        required = {} if usual else _plainest(schema)
        for key, inner in schema["properties"].items():
            for leaf, value in _variations(inner, objects.dig(usual, key), f"{path}.{key}"):
                yield leaf, required | {key: value}
    elif "items" in schema:
        yield from ((leaf, [value]) for leaf, value in _variations(schema["items"], usual and usual[0], path))
    elif usual:
        return
    elif isinstance(inner := schema.get("additionalProperties"), dict):
        yield from ((leaf, {"example.com/odd": value}) for leaf, value in _variations(inner, None, path))
    else:
        yield from ((path, value) for value in _values(schema))


def _values(schema: Obj) -> Sequence[Any]:
    by_type: dict[str, Sequence[Any]] = {"boolean": (True, False), "integer": _NUMBERS, "number": _NUMBERS}
    amounts = ("0", "-1", "1e18") if schema.get("x-kubernetes-int-or-string") else ()
    return schema.get("enum") or amounts or by_type.get(schema.get("type", ""), _TEXTS)


def _plainest(schema: Obj) -> Any:
    """Returns a value with only the required fields."""
    if "properties" in schema:
        return {key: _plainest(schema["properties"].get(key, {})) for key in schema.get("required", ())}
    if "items" in schema:
        return [_plainest(schema["items"])]
    by_type = {"string": "a", "boolean": False, "object": {}}
    return next(iter(schema.get("enum", ())), by_type.get(schema.get("type", ""), 1))
