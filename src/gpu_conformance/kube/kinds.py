"""The API kinds and well-known keys that the suite uses. A kind has its group, because `queues` is ambiguous."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

Obj = dict[str, Any]
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
NAMESPACE_NAME = "kubernetes.io/metadata.name"
DISTURBANCE = "gpu-conformance.io/disturbance"
"""On `embedded`, setting this annotation to pause, cut, delay or refuse (with any suffix) injects that fault."""


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        parts = ["/apis" if "/" in self.api_version else "/api", self.api_version]
        if namespace and self.namespaced:
            parts += ["namespaces", quote(namespace, safe="")]
        parts += [self.plural, quote(name, safe="")] if name else [self.plural]
        return "/".join(parts)

    def new(self, name: str, namespace: str | None = None, **fields: Any) -> Obj:
        """Returns a manifest of this kind. `labels` and `annotations` go into its metadata."""
        metadata: Obj = {"name": name} | {key: fields.pop(key) for key in ("labels", "annotations") if key in fields}
        if namespace:
            metadata["namespace"] = namespace
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, **fields}


_KNOWN: dict[tuple[str, str], Kind] = {}


def define(api_version: str, name: str, plural: str, *, namespaced: bool = True) -> Kind:
    """Registers a kind, so that `kind_of` can find the API path for its manifests."""
    return _KNOWN.setdefault((api_version, name), Kind(api_version, name, plural, namespaced))


def kind_of(obj: Obj) -> Kind:
    return _KNOWN[obj["apiVersion"], obj["kind"]]


def is_cluster_scoped(group: str, name: str) -> bool:
    """Whether the kind is known to have no namespace, in any version."""
    return any((kind.group, kind.name) == (group, name) and not kind.namespaced for kind in _KNOWN.values())


_RBAC = "rbac.authorization.k8s.io/v1"
POD = define("v1", "Pod", "pods")
NODE = define("v1", "Node", "nodes", namespaced=False)
NAMESPACE = define("v1", "Namespace", "namespaces", namespaced=False)
EVENT = define("v1", "Event", "events")
SECRET = define("v1", "Secret", "secrets")
SERVICE = define("v1", "Service", "services")
CONFIG_MAP = define("v1", "ConfigMap", "configmaps")
SERVICE_ACCOUNT = define("v1", "ServiceAccount", "serviceaccounts")
RESOURCE_QUOTA = define("v1", "ResourceQuota", "resourcequotas")
LIMIT_RANGE = define("v1", "LimitRange", "limitranges")
CLAIM = define("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
VOLUME = define("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
DEPLOYMENT = define("apps/v1", "Deployment", "deployments")
DAEMON_SET = define("apps/v1", "DaemonSet", "daemonsets")
LEASE = define("coordination.k8s.io/v1", "Lease", "leases")
STATEFUL_SET = define("apps/v1", "StatefulSet", "statefulsets")
JOB = define("batch/v1", "Job", "jobs")
PRIORITY_CLASS = define("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
RUNTIME_CLASS = define("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False)
STORAGE_CLASS = define("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
CSI_NODE = define("storage.k8s.io/v1", "CSINode", "csinodes", namespaced=False)
CLUSTER_ROLE = define(_RBAC, "ClusterRole", "clusterroles", namespaced=False)
CLUSTER_ROLE_BINDING = define(_RBAC, "ClusterRoleBinding", "clusterrolebindings", namespaced=False)
CRD = define("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)
VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS = (
    define("admissionregistration.k8s.io/v1", name, f"{name.lower()}s", namespaced=False)
    for name in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
)
