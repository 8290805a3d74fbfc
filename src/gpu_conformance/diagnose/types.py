"""The types of object that a snapshot holds, named as `Kind.group` so that all API versions are read alike."""

from gpu_conformance.kube import kinds
from gpu_conformance.kube.kinds import Kind, Obj


def of_kind(kind: Kind) -> str:
    return f"{kind.name}.{kind.group}" if kind.group else kind.name


def type_of(obj: Obj) -> str:
    group = str(obj.get("apiVersion", "")).rpartition("/")[0]
    return f"{obj.get('kind')}.{group}" if group else str(obj.get("kind"))


def plural(type_name: str) -> str:
    kind = type_name.partition(".")[0].lower()
    return kind[:-1] + "ies" if kind.endswith("y") else kind + "es" if kind.endswith("s") else kind + "s"


NODE = of_kind(kinds.NODE)
POD = of_kind(kinds.POD)
EVENT = of_kind(kinds.EVENT)
CLAIM = of_kind(kinds.CLAIM)
CONFIG_MAP = of_kind(kinds.CONFIG_MAP)
DEPLOYMENT = of_kind(kinds.DEPLOYMENT)
DAEMON_SET = of_kind(kinds.DAEMON_SET)
STATEFUL_SET = of_kind(kinds.STATEFUL_SET)
JOB = of_kind(kinds.JOB)
STORAGE_CLASS = of_kind(kinds.STORAGE_CLASS)
CRD = of_kind(kinds.CRD)
MUTATING_WEBHOOKS = of_kind(kinds.MUTATING_WEBHOOKS)
VALIDATING_WEBHOOKS = of_kind(kinds.VALIDATING_WEBHOOKS)
ENDPOINTS = "Endpoints"
ENDPOINT_SLICE = "EndpointSlice.discovery.k8s.io"
DEVICE_CLASS = "DeviceClass.resource.k8s.io"
RESOURCE_SLICE = "ResourceSlice.resource.k8s.io"
RESOURCE_CLAIM = "ResourceClaim.resource.k8s.io"
CLAIM_TEMPLATE = "ResourceClaimTemplate.resource.k8s.io"
