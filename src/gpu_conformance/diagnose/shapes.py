"""Cuts an API object down to the fields that the rules read. No other field, such as an env value, enters a snapshot.

A shape is a dict of shapes (`*` matches any key), a list of one shape, or a function that validates one value.
"""

import re
from typing import Any

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.extension import extensions
from gpu_conformance.diagnose.scalars import amount, flag, message, number, word
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_VOLUME_ANNOTATIONS = r"volume\.(beta\.)?kubernetes\.io/"


def _annotations(given: dict[str, Any]) -> dict[str, str]:
    patterns = [_VOLUME_ANNOTATIONS, *(extension.annotations for extension in extensions() if extension.annotations)]
    kept = re.compile("|".join(patterns))
    return {key: word(value) for key, value in given.items() if kept.match(key)}


def _arguments(given: list[Any]) -> list[str]:
    return [text for text in map(word, given) if text.startswith(("--feature-gates=", "--metrics-bind-address="))]


def _claims(given: Any) -> list[dict[str, str]]:
    """An old snapshot has only a boolean here, which says whether the pod has claims."""
    keys = ("name", "resourceClaimName", "resourceClaimTemplateName")
    claims = [{}] if given is True else [] if given is False else given
    return [{key: word(claim.get(key)) for key in keys} for claim in claims]


def words(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), word)


def numbers(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), number)


STRINGS = {"*": word}
AMOUNTS = {"*": amount}
TAINT = words("key operator value effect")
CONDITIONS = [words("type status reason lastTransitionTime lastHeartbeatTime") | {"message": message}]
_TERM = [words("key operator") | {"values": [word]}]
_NODE_TERM = {"matchExpressions": _TERM, "matchFields": _TERM}
_NODE_AFFINITY = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [_NODE_TERM]}}
_RESOURCES = {"limits": AMOUNTS, "requests": AMOUNTS}
_CONTAINER = words("name image restartPolicy") | {"resources": _RESOURCES, "args": _arguments, "command": _arguments}
_POD_SPEC = words("nodeName schedulerName") | {
    "priority": number,
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "nodeSelector": STRINGS,
    "tolerations": [TAINT],
    "schedulingGates": [words("name")],
    "topologySpreadConstraints": bool,
    "resourceClaims": _claims,
    "affinity": {"podAffinity": bool, "podAntiAffinity": bool, "nodeAffinity": _NODE_AFFINITY},
    "volumes": [words("name") | {"persistentVolumeClaim": words("claimName"), "ephemeral": bool}],
}
TEMPLATE = {"metadata": {"annotations": _annotations}, "spec": _POD_SPEC}
_STATE = {"*": words("reason startedAt") | {"exitCode": number, "message": message}}
_CONTAINER_STATUS = [{"name": word, "ready": flag, "restartCount": number, "state": _STATE, "lastState": _STATE}]
_POD_STATUS = {
    "message": message,
    "conditions": CONDITIONS,
    "containerStatuses": _CONTAINER_STATUS,
    "initContainerStatuses": _CONTAINER_STATUS,
    "resourceClaimStatuses": [words("name resourceClaimName")],
}
_WEBHOOKS = {"webhooks": [words("name failurePolicy") | {"clientConfig": {"service": words("name namespace")}}]}
STATUS = {"status": words("state phase") | {"conditions": CONDITIONS}}
_SELECTORS = {"selectors": [{"cel": {"expression": message}}]}
_DEVICES_ASKED = words("deviceClassName allocationMode") | {"count": number} | _SELECTORS
_DEVICE_REQUEST = _DEVICES_ASKED | {"exactly": _DEVICES_ASKED, "firstAvailable": [_DEVICES_ASKED]}
_DEVICE = {"name": word, "attributes": {"*": words("string")}}
_METADATA = words("name namespace uid creationTimestamp deletionTimestamp") | {
    "labels": STRINGS,
    "annotations": _annotations,
    "ownerReferences": [words("kind name uid")],
}
_HEAD = {"apiVersion": word, "kind": word, "metadata": _METADATA}

_CORE_SHAPES: dict[str, dict[str, Any]] = {
    types.NODE: {
        "spec": {"taints": [TAINT], "unschedulable": flag},
        "status": {"capacity": AMOUNTS, "allocatable": AMOUNTS, "conditions": CONDITIONS},
    },
    types.POD: {"spec": _POD_SPEC, "status": words("phase reason startTime nominatedNodeName") | _POD_STATUS},
    types.EVENT: words("type reason lastTimestamp eventTime")
    | {"message": message, "involvedObject": words("kind namespace name uid")},
    types.CLAIM: {"spec": words("storageClassName volumeName")} | STATUS,
    types.ENDPOINTS: {"subsets": [{"addresses": bool}]},
    types.ENDPOINT_SLICE: {"endpoints": [{"conditions": {"ready": flag}}]},
    types.DEPLOYMENT: {
        "spec": {"replicas": number, "template": TEMPLATE},
        "status": {"availableReplicas": number, "conditions": CONDITIONS},
    },
    types.DAEMON_SET: {"spec": {"template": TEMPLATE}, "status": numbers("desiredNumberScheduled numberReady")},
    types.JOB: {
        "spec": {"suspend": flag, "template": TEMPLATE},
        "status": {"active": number, "conditions": CONDITIONS},
    },
    types.STORAGE_CLASS: words("provisioner volumeBindingMode"),
    types.MUTATING_WEBHOOKS: _WEBHOOKS,
    types.VALIDATING_WEBHOOKS: _WEBHOOKS,
    types.DEVICE_CLASS: {"spec": _SELECTORS},
    types.RESOURCE_SLICE: {"spec": words("driver nodeName") | {"pool": words("name"), "devices": [_DEVICE]}},
    types.RESOURCE_CLAIM: {
        "spec": {"devices": {"requests": [_DEVICE_REQUEST]}},
        "status": {"allocation": {"devices": {"results": [words("driver pool device")]}}},
    },
    types.CLAIM_TEMPLATE: {},
}


def all_shapes() -> dict[str, dict[str, Any]]:
    shapes = dict(_CORE_SHAPES)
    for extension in extensions():
        for type_name, shape in extension.shapes.items():
            shapes.setdefault(type_name, shape)
    return shapes


class InvalidField(ValueError):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[str] = []

    def __str__(self) -> str:
        return f"{'.'.join(self.path)} {self.problem}".strip()


def scrubbed(obj: Obj) -> Obj | None:
    """Returns None for an object that no rule reads."""
    type_name = types.type_of(obj)
    if (shape := all_shapes().get(type_name)) is None:
        return None
    if type_name == types.CONFIG_MAP and not any(dig(obj, "data", key) for key in shape["data"]):
        return None
    kept: Obj = _fit(obj, shape | _HEAD)
    if not dig(kept, "metadata", "name"):
        raise InvalidField("it has no name")
    return kept


def _fit(value: Any, shape: Any) -> Any:
    if isinstance(shape, list):
        if not isinstance(value, list):
            raise InvalidField("is not a list")
        return [_fit(item, shape[0]) for item in value if item is not None]
    if not isinstance(shape, dict):
        try:
            return shape(value)
        except (ValueError, TypeError, AttributeError) as error:
            raise InvalidField(str(error) if isinstance(error, ValueError) else "has the wrong type") from None
    if not isinstance(value, dict):
        raise InvalidField("is not a mapping")
    kept, any_key = {}, shape.get("*")
    for key, item in value.items():
        if item is not None and (inner := shape.get(key, any_key)):
            try:
                kept[key] = _fit(item, inner)
            except InvalidField as error:
                error.path.insert(0, key)
                raise
    return kept
