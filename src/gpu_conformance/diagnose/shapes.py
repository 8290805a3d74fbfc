"""The fields that a snapshot keeps of each type. What is not named here, such as env values, never gets in."""

import json
import re
from typing import Any

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.scalars import amount, flag, message, number, word
from gpu_conformance.diagnose.yaml_tree import parse_yaml
from gpu_conformance.kube.objects import dig

_KEPT_ANNOTATIONS = re.compile(
    r"(hami\.io|hami\.sh|kueue\.x-k8s\.io|kai\.scheduler|scheduling\.k8s\.io|scheduling\.volcano\.sh)/"
    r"|volume\.(beta\.)?kubernetes\.io/|(gpu-fraction|gpu-memory|gpu-fraction-num-devices|pod-group-name)$"
)
KUEUE_SETTINGS = "controller_manager_config.yaml"


def _annotations(given: dict[str, Any]) -> dict[str, str]:
    return {key: word(value) for key, value in given.items() if _KEPT_ANNOTATIONS.match(key)}


def _arguments(given: list[Any]) -> list[str]:
    return [word(each) for each in given if word(each).startswith(("--feature-gates=", "--metrics-bind-address="))]


def _presence(given: Any) -> bool:
    return bool(given)


def _claims(given: Any) -> list[dict[str, str]]:
    """Release a3f0203 stored only whether there are any."""
    keys = ("name", "resourceClaimName", "resourceClaimTemplateName")
    claims = [{}] * given if isinstance(given, bool) else given
    return [{key: word(each.get(key)) for key in keys} for each in claims]


def _kueue_settings(given: str) -> str:
    settings = parse_yaml(given)
    frameworks = [word(each) for each in dig(settings, "integrations", "frameworks", default=())]
    gates = {gate: flag(on) for gate, on in dig(settings, "featureGates", default={}).items()}
    return json.dumps({"integrations": {"frameworks": frameworks}, "featureGates": gates})


def _words(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), word)


def _numbers(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), number)


_STRINGS = {"*": word}
_AMOUNTS = {"*": amount}
_TAINT = _words("key operator value effect")
_CONDITIONS = [_words("type status reason lastTransitionTime lastHeartbeatTime") | {"message": message}]
_TERM = [_words("key operator") | {"values": [word]}]
_CONTAINER = _words("name image restartPolicy") | {
    "resources": {"limits": _AMOUNTS, "requests": _AMOUNTS},
    "args": _arguments,
    "command": _arguments,
}
_POD_SPEC = _words("nodeName schedulerName") | {
    "priority": number,
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "nodeSelector": _STRINGS,
    "tolerations": [_TAINT],
    "schedulingGates": [_words("name")],
    "topologySpreadConstraints": _presence,
    "resourceClaims": _claims,
    "affinity": {
        "podAffinity": _presence,
        "podAntiAffinity": _presence,
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": _TERM, "matchFields": _TERM}]
            }
        },
    },
    "volumes": [_words("name") | {"persistentVolumeClaim": _words("claimName"), "ephemeral": _presence}],
}
_TEMPLATE = {"metadata": {"annotations": _annotations}, "spec": _POD_SPEC}
_STATE = {"*": _words("reason startedAt") | {"exitCode": number, "message": message}}
_CONTAINER_STATUS = [{"name": word, "ready": flag, "restartCount": number, "state": _STATE, "lastState": _STATE}]
_WEBHOOKS = {"webhooks": [_words("name failurePolicy") | {"clientConfig": {"service": _words("name namespace")}}]}
_STATUS = {"status": _words("state phase") | {"conditions": _CONDITIONS}}
_FLAVOR_USE = [{"name": word, "resources": [{"name": word, "total": amount}]}]
_SELECTORS = {"selectors": [{"cel": {"expression": message}}]}
_DEVICES_ASKED = _words("deviceClassName allocationMode") | {"count": number} | _SELECTORS
_DEVICE_REQUEST = _DEVICES_ASKED | {"exactly": _DEVICES_ASKED, "firstAvailable": [_DEVICES_ASKED]}
_ATTRIBUTES = {"attributes": {"*": _words("string")}}

METADATA = _words("name namespace uid creationTimestamp deletionTimestamp") | {
    "labels": _STRINGS,
    "annotations": _annotations,
    "ownerReferences": [_words("kind name uid")],
}

SHAPES: dict[str, dict[str, Any]] = {name: {"spec": {"suspend": flag}} | _STATUS for name in types.INTEGRATIONS} | {
    types.NODE: {
        "spec": {"taints": [_TAINT], "unschedulable": flag},
        "status": {"capacity": _AMOUNTS, "allocatable": _AMOUNTS, "conditions": _CONDITIONS},
    },
    types.POD: {
        "spec": _POD_SPEC,
        "status": _words("phase reason startTime nominatedNodeName")
        | {
            "message": message,
            "conditions": _CONDITIONS,
            "containerStatuses": _CONTAINER_STATUS,
            "initContainerStatuses": _CONTAINER_STATUS,
            "resourceClaimStatuses": [_words("name resourceClaimName")],
        },
    },
    types.EVENT: _words("type reason lastTimestamp eventTime")
    | {"message": message, "involvedObject": _words("kind namespace name uid")},
    types.CLAIM: {"spec": _words("storageClassName volumeName")} | _STATUS,
    types.CONFIG_MAP: {"data": {KUEUE_SETTINGS: _kueue_settings}},
    types.ENDPOINTS: {"subsets": [{"addresses": _presence}]},
    types.ENDPOINT_SLICE: {"endpoints": [{"conditions": {"ready": flag}}]},
    types.DEPLOYMENT: {
        "spec": {"replicas": number, "template": _TEMPLATE},
        "status": {"availableReplicas": number, "conditions": _CONDITIONS},
    },
    types.STATEFUL_SET: {"spec": {"replicas": number}},
    types.DAEMON_SET: {"spec": {"template": _TEMPLATE}, "status": _numbers("desiredNumberScheduled numberReady")},
    types.JOB: {
        "spec": {"suspend": flag, "template": _TEMPLATE},
        "status": {"active": number, "conditions": _CONDITIONS},
    },
    types.STORAGE_CLASS: _words("provisioner volumeBindingMode"),
    types.CRD: {"spec": {"versions": [{"name": word, "served": flag}]}},
    types.MUTATING_WEBHOOKS: _WEBHOOKS,
    types.VALIDATING_WEBHOOKS: _WEBHOOKS,
    types.DEVICE_CLASS: {"spec": _SELECTORS},
    types.RESOURCE_SLICE: {
        "spec": _words("driver nodeName") | {"pool": _words("name"), "devices": [_words("name") | _ATTRIBUTES]}
    },
    types.RESOURCE_CLAIM: {
        "spec": {"devices": {"requests": [_DEVICE_REQUEST]}},
        "status": {"allocation": {"devices": {"results": [_words("driver pool device")]}}},
    },
    types.CLAIM_TEMPLATE: {},
    types.CLUSTER_POLICY: _STATUS,
    types.KAI_CONFIG: _STATUS,
    types.KAI_SHARD: _STATUS,
    types.KAI_QUEUE: {
        "spec": {"parentQueue": word, "resources": {"gpu": _numbers("quota limit")}},
        "status": {"allocated": _AMOUNTS},
    },
    types.KAI_GROUP: {
        "spec": {"queue": word, "minMember": number},
        "status": {"schedulingConditions": [{"message": message, "reasons": [{"reason": word, "message": message}]}]},
    },
    types.VOLCANO_QUEUE: {
        "spec": {"parent": word, "capability": _AMOUNTS},
        "status": {"state": word, "allocated": _AMOUNTS},
    },
    types.VOLCANO_GROUP: {"spec": {"queue": word, "minMember": number, "minResources": _AMOUNTS}} | _STATUS,
    types.WORKLOAD: {
        "spec": {
            "queueName": word,
            "active": flag,
            "podSets": [{"name": word, "count": number, "template": _TEMPLATE}],
        },
        "status": {
            "conditions": _CONDITIONS,
            "admissionChecks": [_words("name state") | {"message": message}],
            "reclaimablePods": [{"name": word, "count": number}],
            "admission": {
                "clusterQueue": word,
                "podSetAssignments": [{"name": word, "count": number, "flavors": _STRINGS, "resourceUsage": _AMOUNTS}],
            },
        },
    },
    types.LOCAL_QUEUE: {"spec": _words("clusterQueue stopPolicy")} | _STATUS,
    types.CLUSTER_QUEUE: {
        "spec": _words("cohort cohortName stopPolicy")
        | {
            "resourceGroups": [
                {"flavors": [{"name": word, "resources": [{"name": word, "nominalQuota": amount}]}]},
            ]
        },
        "status": {"conditions": _CONDITIONS, "flavorsReservation": _FLAVOR_USE},
    },
    types.FLAVOR: {"spec": {"nodeLabels": _STRINGS, "nodeTaints": [_TAINT], "topologyName": word}},
}
